"""One located image, and its binning to the pixels that the search for the oval uses."""

from typing import NamedTuple

import numpy as np

from magcat.oval.extraction.compiling import kernel
from magcat.oval.geolocation.frames import Frames

LOWEST_LATITUDE = 45
STEEPEST_VIEW = 75
"""Degrees from the zenith. Nearer the limb, the emission's height smears it over degrees."""
_SHORTEST_STREAK = 30
_FEWEST_PIXELS = 300
"""Once binned. Fewer cannot tell the background from the aurora."""


class Frame(NamedTuple):
    """Arrays of one shape, with angles in degrees. Once binned, an unusable pixel is all NaN."""

    image: np.ndarray
    latitude: np.ndarray
    mlt: np.ndarray
    solar_zenith: np.ndarray
    view_zenith: np.ndarray

    @classmethod
    def each_of(cls, frames: Frames) -> list[Frame]:
        pixels = frames.image, frames.mlat, frames.mlt, frames.solar_zenith, frames.view_zenith
        return list(map(cls, *pixels, strict=True))

    @property
    def is_searchable(self) -> bool:
        return int(np.isfinite(self.image).sum()) >= _FEWEST_PIXELS


def binned(frame: Frame) -> Frame:
    """Means of 2 by 2 pixels: under a degree from apogee, and a quarter of the work."""
    parts = _binned(*(np.ascontiguousarray(part, np.float32) for part in frame))
    for lines in (parts, parts.swapaxes(1, 2)):
        lines[:, 2:-2][:, _streaks(lines[0])] = np.nan
    return Frame(*parts)


def _streaks(image: np.ndarray) -> np.ndarray:
    """The inner rows that outshine both sides from end to end, as garbled lines do and no arc."""
    excess = image[2:-2] - np.maximum(image[:-4], image[4:])
    length = np.isfinite(excess).sum(axis=1)
    return (length >= _SHORTEST_STREAK) & ((excess > 0).sum(axis=1) > 0.95 * length)


@kernel
def _binned(
    image: np.ndarray, latitude: np.ndarray, mlt: np.ndarray, sun: np.ndarray, view: np.ndarray
) -> np.ndarray:
    out = np.full((5, image.shape[0] // 2, image.shape[1] // 2), np.nan, np.float32)
    for row in range(out.shape[1]):
        for column in range(out.shape[2]):
            i, j = 2 * row, 2 * column
            counts, north, slant = _mean(image, i, j), _mean(latitude, i, j), _mean(view, i, j)
            if not (north >= LOWEST_LATITUDE and slant <= STEEPEST_VIEW):
                continue
            turn = 0.0
            for other in (mlt[i, j + 1], mlt[i + 1, j], mlt[i + 1, j + 1]):
                turn += other - mlt[i, j] - 24 * np.rint((other - mlt[i, j]) / 24)
            hours = mlt[i, j] + turn / 4
            if not np.isfinite(counts + hours + _mean(sun, i, j)):
                continue
            out[0, row, column], out[1, row, column] = counts, north
            out[2, row, column] = hours - 24 * np.floor(hours / 24)
            out[3, row, column], out[4, row, column] = _mean(sun, i, j), slant
    return out


@kernel
def _mean(values: np.ndarray, i: int, j: int) -> float:
    return (values[i, j] + values[i, j + 1] + values[i + 1, j] + values[i + 1, j + 1]) / 4
