"""Where Polar UVI looks, as the UVI team's routines `uvilook` 1.1 and `ptg` define it."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from magcat.oval.geolocation.earth import normalised
from magcat.oval.geolocation.rays import Sight
from magcat.times import MINUTE, SECOND

ROWS, COLUMNS = 228, 200
# Each pair is for the primary detector and the secondary, whose rows run the other way.
_COLUMN_DEGREES = np.array([0.03987, 0.04178])
_ROW_DEGREES = np.array([-0.03380, 0.03511])
_MOUNT_ROWS = np.array([7.0, 41.6])
_FILTER_ROWS = {"1304": (0.9, 0.7), "1356": (2.1, 2.7), "lbhl": (-5.3, -5.3)}
_NOMINAL_ROW_DEGREES = 8 / ROWS

# How far from a record its series is trusted: a little over the files' own steps.
_ORBIT_REACH, _ATTITUDE_REACH, _PLATFORM_REACH = 90 * SECOND, 15 * MINUTE, 60 * SECOND
WINDOW = 4 * _ATTITUDE_REACH
"""Records further than this from a frame have no bearing on it."""
_MOST_TURN = np.radians(0.2)
"""During an exposure. It is half of the smear that the spacecraft's wobble leaves anyway."""
_LOWEST_KM = 7000

Series = tuple[np.ndarray, np.ndarray]
"""Times, and a vector at each, which is NaN where missing."""


@dataclass(frozen=True)
class Pointing:
    """One row a frame, in the inertial frame of J2000. NaN where the files do not say."""

    position: np.ndarray
    spin_axis: np.ndarray
    platform_angle: np.ndarray
    is_moving: np.ndarray

    def __getitem__(self, frames: slice) -> Pointing:
        return Pointing(*(values[frames] for values in vars(self).values()))

    @property
    def is_known(self) -> np.ndarray:
        return np.isfinite((self.position + self.spin_axis).sum(axis=1) + self.platform_angle)


def pointing_at(
    time: np.ndarray, exposure: np.ndarray, orbit: Series, spin_axis: Series, platform: Series
) -> Pointing:
    """`exposure` is in nanoseconds, and `platform` holds the angle's cosine and sine."""
    in_orbit = np.linalg.norm(orbit[1], axis=1) > _LOWEST_KM  # a gap may be filled with zeros
    moments = (time, time - exposure // 2, time + exposure // 2)
    axes = [normalised(_interpolate(spin_axis, at, _ATTITUDE_REACH)) for at in moments]
    turns = [normalised(_interpolate(platform, at, _PLATFORM_REACH)) for at in moments]
    swings = [
        np.linalg.norm(a - b, axis=1) for each in (axes, turns) for a, b in combinations(each, 2)
    ]
    return Pointing(
        position=_interpolate((orbit[0][in_orbit], orbit[1][in_orbit]), time, _ORBIT_REACH),
        spin_axis=axes[0],
        platform_angle=np.arctan2(turns[0][:, 1], turns[0][:, 0]),
        is_moving=(np.array(swings) > _MOST_TURN).any(axis=0),
    )


def uvi_sight(pointing: Pointing, detector: np.ndarray, filter_name: str) -> Sight:
    """`detector` is 0 for the primary and 1 for the secondary."""
    axis, angle = pointing.spin_axis, pointing.platform_angle[:, None]
    nadir = normalised(np.cross(np.cross(pointing.position, axis), axis))
    platform = nadir * np.cos(angle) - np.cross(axis, nadir) * np.sin(angle)
    offset = (_MOUNT_ROWS + _FILTER_ROWS.get(filter_name, 0.0))[detector, None]
    tilt = np.radians(offset * _NOMINAL_ROW_DEGREES)
    boresight = platform * np.cos(tilt) + axis * np.sin(tilt)
    across = np.cross(axis, platform)
    return Sight(
        position=pointing.position,
        axes=np.stack([boresight, across, np.cross(boresight, across)], axis=1),
        columns=_tangents(_COLUMN_DEGREES[detector], COLUMNS),
        rows=_tangents(_ROW_DEGREES[detector], ROWS),
    )


def _tangents(degrees: np.ndarray, pixels: int) -> np.ndarray:
    return np.outer(np.tan(np.radians(degrees)), np.arange(pixels) - (pixels - 1) / 2)


def _interpolate(series: Series, at: np.ndarray, reach: int) -> np.ndarray:
    """Along the line through the two records around each time, or at a gap's edge the two before.

    Never a spline, which would ring at the platform's steps.
    """
    is_whole = np.isfinite(series[1]).all(axis=1)
    time, values = series[0][is_whole], series[1][is_whole]
    starts = np.flatnonzero(np.diff(time) <= 2 * reach)
    if not len(starts):
        return np.full((len(at), values.shape[1]), np.nan)
    following = np.searchsorted(time[starts], at, "right")
    options = starts[np.clip([following - 1, following], 0, len(starts) - 1)]
    beyond = np.maximum(time[options] - at, at - time[options + 1])
    first = np.where(beyond[0] <= beyond[1], *options)
    share = (at - time[first]) / (time[first + 1] - time[first])
    share[beyond.min(axis=0) > reach] = np.nan
    return values[first] + share[:, None] * (values[first + 1] - values[first])
