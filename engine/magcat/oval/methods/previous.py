"""The boundary at the previous moment, made whole where the camera missed points."""

import numpy as np

from magcat.oval.curves import MLTS
from magcat.oval.frames import STALE
from magcat.times import MINUTE

POINTS = 2 * MLTS
"""A frame as one row: the poleward boundary at each MLT, then the equatorward."""


def previous_moment(interval: int) -> int:
    """The greatest age at which a frame still counts as the one before."""
    return int(min(3.1 * interval, max(6 * MINUTE, 1.5 * interval), STALE))


def fill_round(departures: np.ndarray) -> np.ndarray:
    """Interpolate missing points round in MLT. A boundary that has none is all zero."""
    rings = departures.reshape(-1, MLTS).copy()
    seen = np.isfinite(rings)
    broken = np.flatnonzero(seen.any(axis=1) & ~seen.all(axis=1))
    place, twice = np.arange(2 * MLTS), np.tile(seen[broken], 2)
    before = np.maximum.accumulate(np.where(twice, place, 0), axis=1)[:, MLTS:] - MLTS
    after = np.minimum.accumulate(np.where(twice, place, 2 * MLTS)[:, ::-1], axis=1)[:, ::-1]
    after = after[:, :MLTS]
    low, high = (rings[broken[:, None], side % MLTS] for side in (before, after))
    rings[broken] = low + (high - low) * (place[:MLTS] - before) / np.maximum(after - before, 1)
    return np.nan_to_num(rings).reshape(departures.shape)


class Previous:
    """Observed frames, from which each point's latest sight is taken."""

    def __init__(self, time: np.ndarray, latitude: np.ndarray, mean: np.ndarray) -> None:
        self.time, self.latitude, self._mean = time, latitude, np.nan_to_num(mean)
        # An empty row comes first, for points and times that have no earlier sight.
        self._times = np.append(0, time)
        self._rows = np.vstack([np.full(POINTS, np.nan), latitude.reshape(-1, POINTS) - mean])
        numbers = np.arange(len(self._rows), dtype=np.int32)[:, None]
        self._latest = np.maximum.accumulate(np.isfinite(self._rows) * numbers, axis=0)

    def at(self, cutoff: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points as known at each `cutoff`, and when each was seen (0 if it is filled in).

        A point unseen of late departs from its mean as its neighbours in MLT do.
        """
        row = self._latest[np.searchsorted(self.time, cutoff, side="right")]
        row *= self._times[row] >= cutoff[:, None] - STALE
        return self._mean + fill_round(self._rows[row, np.arange(POINTS)]), self._times[row]
