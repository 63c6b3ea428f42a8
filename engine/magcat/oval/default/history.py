"""What a forecast is told of earlier frames: running means of their Fourier terms, and jitter."""

import numpy as np

from magcat.oval.curves import MLTS, fourier_basis
from magcat.oval.default.climatology import Climatology
from magcat.oval.frames import STALE, Frames, last_sight
from magcat.oval.running import STEP, RunningMeans, mean_of_steps, whole_steps
from magcat.times import EARLIEST, MINUTE

# Close together at first, where each takes in one more frame of a camera's usual two minutes.
WINDOWS = tuple(minutes * MINUTE for minutes in (120, 60, 30, 21, 15, 13, 11, 9, 7, 5, 3, 0))
_JITTER_WINDOWS = tuple(minutes * MINUTE for minutes in (120, 30, 7, 0))
_NEIGHBOURLY = 7 * MINUTE
"""Frames further apart differ by the oval's motion more than by the camera's jitter."""
FRAMES_BEFORE = STALE + max(WINDOWS) + _NEIGHBOURLY
_BASE_WINDOW = WINDOWS.index(7 * MINUTE)
_PROJECTION_STEP = 2.0**-20
_FULLEST = 1.25
"""Of a window at the training frames' rate. No network has learnt what a faster camera gives."""


class History:
    """Observed frames, which come `interval` apart, as departures from the climatology."""

    def __init__(self, frames: Frames, climatology: Climatology, interval: int) -> None:
        departure = frames[1] - climatology.mean
        kept = np.isfinite(departure).any(axis=(1, 2))
        self.time, departure, self.interval = frames[0][kept], departure[kept], interval
        self._means = RunningMeans(departure.reshape(-1, 2 * MLTS))
        self._jumps = RunningMeans(_jumps(self.time, departure))
        self._both_seen = np.append(EARLIEST, last_sight(self.time, departure, self.time))
        self._projection = _projection(climatology.basis)

    def last_sight(self, cutoff: np.ndarray) -> np.ndarray:
        """When the boundary that has gone unseen for longer was last seen, up to `cutoff`."""
        return self._both_seen[np.searchsorted(self.time, cutoff, side="right")]

    def summarise(self, cutoff: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The network's inputs, and the recent mean terms (row, boundary, term) that it adds to.

        Each `cutoff` must have a frame at or before it.
        """
        end, row = np.unique(np.searchsorted(self.time, cutoff, side="right"), return_inverse=True)
        mean = np.zeros((2 * len(end), MLTS))
        terms, frames = [], []
        for window in WINDOWS:
            first = np.searchsorted(self.time, self.time[end - 1] - window)
            shorter, count = (a.reshape(-1, MLTS) for a in self._means.between(first, end))
            # Whole numbers on both sides make the products exact, whatever the number of rows.
            mean = _filled(np.rint(shorter / STEP), mean)
            terms.append(mean @ self._projection)
            share = count.sum(axis=1) / MLTS / (1 + window / self.interval)
            frames.append(np.minimum(share, _FULLEST))
            if window == WINDOWS[_BASE_WINDOW]:
                in_view = (count > 0) @ _IN_VIEW * (3 * _PROJECTION_STEP)
        means = np.reshape(terms, (len(WINDOWS), len(end), -1)) * (STEP * _PROJECTION_STEP)
        base = means[_BASE_WINDOW].copy()
        means -= base
        means[_BASE_WINDOW] = base / 2
        others = [*(3 * (share - 0.75) for share in frames), in_view]
        for window in _JITTER_WINDOWS:
            first = np.searchsorted(self.time, self.time[end - 1] - window)
            others.append(2 * np.nan_to_num(np.log(self._jumps.between(first, end)[0] + 0.2)))
        inputs = np.hstack([*means, *(a.reshape(len(end), -1) for a in others)], dtype=np.float32)
        return inputs[row], base.astype(np.float32).reshape(len(end), 2, -1)[row]


def _jumps(time: np.ndarray, departure: np.ndarray) -> np.ndarray:
    """The mean distance (frame, boundary) from the frame before: how far to trust a frame."""
    distance = np.abs(np.diff(departure, axis=0, prepend=departure[:1] * np.nan))
    distance[1:][np.diff(time) > _NEIGHBOURLY] = np.nan
    steps, present = whole_steps(distance)
    return mean_of_steps(steps.sum(axis=2), present.sum(axis=2))


def _filled(recent: np.ndarray, older: np.ndarray) -> np.ndarray:
    """Curves (row, MLT) whose unseen points have moved from `older` as the seen ones have."""
    seen = np.isfinite(recent)
    moved = np.where(seen, recent - older, 0).sum(axis=1) / np.maximum(seen.sum(axis=1), 1)
    return np.where(seen, recent, older + np.rint(moved)[:, None])


def _projection(basis: np.ndarray) -> np.ndarray:
    return np.rint(np.linalg.pinv(basis.astype(float)) / _PROJECTION_STEP)


_IN_VIEW = _projection(fourier_basis(1))[:, 1:]
"""Tells which side of the oval the camera sees, so that the band can widen on the other."""
