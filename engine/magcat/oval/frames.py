"""Observed frames, as every model takes them: in order, enough of them, and dealt into folds."""

import numpy as np

from magcat.errors import MagcatError
from magcat.oval.curves import BOUNDARIES, MLTS
from magcat.times import DAY, EARLIEST, HOUR, MINUTE

Frames = tuple[np.ndarray, np.ndarray]
"""Times, and latitudes as (frame, boundary, MLT) with NaN for missing points."""

FEWEST_FRAMES, FEWEST_HOURS = 200, 24
FOLDS = 4
LONGEST_LEAD = 120 * MINUTE
STALE = 30 * MINUTE
"""A forecast needs a sight of each boundary within this time before its cut-off."""
NO_FORECAST = "this model cannot forecast: its training frames were too few, or lay too far apart"
SCORED_LEADS = tuple(minutes * MINUTE for minutes in (0, 10, 30, 60, 120))
FEWEST_POINTS = 3
"""Of a boundary in one frame, to count as a sight of it."""
_LONGEST_BLOCK = 6 * DAY
_FEWEST_SIGHTS, _LEAST_SHARE = 30, 0.02


def nanoseconds(times: np.ndarray) -> np.ndarray:
    return np.asarray(times, "datetime64[ns]").astype(np.int64).reshape(len(times))


def months_of(time: np.ndarray) -> np.ndarray:
    """0 for January to 11 for December."""
    return time.astype("datetime64[ns]").astype("datetime64[M]").astype(int) % 12


def clean_frames(times: np.ndarray, latitudes: np.ndarray) -> Frames:
    """The frames that have any point, in time order, one for each time."""
    time, latitude = nanoseconds(times), np.asarray(latitudes, np.float32)
    if latitude.shape != (len(time), 2, MLTS):
        raise MagcatError(f"latitudes must have the shape {(len(time), 2, MLTS)}")
    seen = np.isfinite(latitude).any(axis=(1, 2))
    time, first = np.unique(time[seen], return_index=True)
    return time, latitude[seen][first]


def refuse_too_few(time: np.ndarray, latitude: np.ndarray, which: str = "") -> None:
    hours = len(np.unique(time // HOUR))
    if len(time) < FEWEST_FRAMES or hours < FEWEST_HOURS:
        raise MagcatError(
            f"too few frames to train on: {len(time):,}{which}, in {hours} different hours; "
            f"at least {FEWEST_FRAMES} in {FEWEST_HOURS} hours are needed"
        )
    for name, seen in zip(BOUNDARIES, well_seen(time, latitude), strict=True):
        if not seen.any():
            raise MagcatError(
                f"too few frames{which} have the {name} boundary to train on: at some MLT, at "
                f"least {_FEWEST_SIGHTS} and {_LEAST_SHARE:.0%} of them must, spread over time"
            )


def well_seen(time: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    """The points (boundary, MLT) that can be learnt and scored.

    The share keeps out a sector in which all that was ever found is noise.
    """
    present, fold = np.isfinite(latitude), time_folds(time)
    counts = np.array([present[fold == held].sum(axis=0) for held in range(FOLDS)])
    often = counts.sum(axis=0) >= max(_FEWEST_SIGHTS, _LEAST_SHARE * len(time))
    return often & ((counts > 0).sum(axis=0) >= FOLDS - 1)


def block_length(time: np.ndarray) -> int:
    hours = len(np.unique(time // HOUR))
    return min(max(hours // (4 * FOLDS), 1) * HOUR, _LONGEST_BLOCK)


def time_folds(time: np.ndarray) -> np.ndarray:
    """Deal whole blocks of time into folds, since neighbouring frames nearly repeat each other."""
    return np.unique(time // block_length(time), return_inverse=True)[1] % FOLDS


def last_sight(time: np.ndarray, latitude: np.ndarray, cutoff: np.ndarray) -> np.ndarray:
    """When the boundary that has gone unseen for longer was last seen, up to each `cutoff`."""
    sights = np.where(np.isfinite(latitude).sum(axis=2) >= FEWEST_POINTS, time[:, None], EARLIEST)
    both_seen = np.append(EARLIEST, np.maximum.accumulate(sights, axis=0).min(axis=1))
    return both_seen[np.searchsorted(time, cutoff, side="right")]


def mean_of(latitude: np.ndarray) -> np.ndarray:
    """Over the frames; NaN for a point that none has."""
    with np.errstate(invalid="ignore"):
        return np.nansum(latitude, axis=0, dtype=float) / np.isfinite(latitude).sum(axis=0)


def frame_interval(time: np.ndarray) -> int:
    return int(np.quantile(np.diff(time), 0.05))
