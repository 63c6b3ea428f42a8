"""Hourly OMNI as scaled inputs for any time, with a status for gaps and extremes."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from magcat.oval.default.features import (
    CLOCK_FEATURES,
    LAGS,
    MEAN_HOURS,
    NEEDS,
    SIGNALS,
    clock_features,
    driver_features,
)
from magcat.oval.frames import LONGEST_LEAD, months_of
from magcat.oval.omni import ESSENTIAL, GROUP_OF_VARIABLE, GROUPS, HourlyOmni, widened
from magcat.oval.status import Status
from magcat.times import HOUR, Range

# OMNI that can reach a row: the longest mean, of the hour before the row's own; and the next hour.
OMNI_BEFORE = (max(MEAN_HOURS) + 2) * HOUR
OMNI_AFTER = 2 * HOUR
GAP_KINDS = 4

# An input row starts with a flag for each missing group, then the clock, then the drivers.
FLAGS = slice(0, len(GROUPS))
FIRST_DRIVER = FLAGS.stop + CLOCK_FEATURES
NEEDS_AROUND = np.hstack([NEEDS, NEEDS[:, : len(SIGNALS)]])
"""As `NEEDS`, for the drivers of `Drivers.around`, which end in each signal's trend."""
_ESSENTIAL = [list(GROUPS).index(name) for name in ESSENTIAL]
_HALF_HOUR = HOUR // 2
_TREND_SCALE = 3


def omni_reach(time: np.ndarray) -> Range:
    """The OMNI that answers at these times may use, at any lead."""
    return int(time.min()) - OMNI_BEFORE - LONGEST_LEAD, int(time.max()) + OMNI_AFTER


class DriverScale(NamedTuple):
    """What the training hours teach about OMNI."""

    known: np.ndarray
    """The groups that training had enough of. The others are ignored from then on."""
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    seasonal: np.ndarray
    """Whether training went round the year. If not, the season is withheld, not extrapolated."""

    @classmethod
    def fit(cls, omni: HourlyOmni, time: np.ndarray) -> Self:
        """Learn from the hours that hold one of `time`, and the range from their lags too."""
        rows = np.unique(time // HOUR) - omni.first_hour
        present = _present(omni.values[rows])
        present = present[present[:, _ESSENTIAL].any(axis=1)]
        values = np.ma.masked_invalid(omni.values[np.ravel(rows[:, None] - np.arange(LAGS + 1))])
        features = np.ma.masked_invalid(driver_features(omni.values)[rows])
        low, high = widened(values.min(axis=0).filled(0), values.max(axis=0).filled(0))
        return cls(
            known=present.sum(axis=0) > len(present) / 4,
            low=low,
            high=high,
            mean=features.mean(axis=0).filled(0),
            spread=np.maximum(features.std(axis=0).filled(1), 1e-2),
            seasonal=np.array([len(np.unique(months_of(time))) >= 11]),
        )


class Ramps(NamedTuple):
    """Inputs that run along straight lines, each of which many rows share."""

    starts: np.ndarray
    ends: np.ndarray
    line: np.ndarray
    """For each row, the line that it lies on."""
    share: np.ndarray
    """For each row, how far along it."""

    def rows(self) -> np.ndarray:
        return self.starts[self.line] + self.share[:, None] * (self.ends - self.starts)[self.line]


class Drivers:
    """The network's OMNI inputs. Times must lie `OMNI_BEFORE` and `OMNI_AFTER` inside `omni`."""

    def __init__(self, omni: HourlyOmni, scale: DriverScale) -> None:
        self._start = omni.first_hour * HOUR
        values = np.where(scale.known[GROUP_OF_VARIABLE], omni.values, np.nan)
        present = _present(values)
        missing = scale.known & ~present
        extreme = ((values < scale.low) | (values > scale.high)).any(axis=1)
        self._status = np.select(
            [
                ~present[:, _ESSENTIAL].any(axis=1),
                np.convolve(extreme, np.ones(LAGS + 1))[: len(values)] > 0,
                missing.any(axis=1),
            ],
            [Status.NO_OMNI, Status.OUT_OF_RANGE, Status.PARTIAL_OMNI],
            Status.OK,
        ).astype(np.uint8)
        # Clipped, so that an extreme hour cannot drag the long means of later hours out of range.
        features = driver_features(np.clip(values, scale.low, scale.high))
        self._table = np.hstack(
            [
                missing,
                clock_features(omni, bool(scale.seasonal[0])),
                (features - scale.mean) / scale.spread,
            ],
            dtype=np.float32,
        )

    def status(self, time: np.ndarray) -> np.ndarray:
        """The status of the hour that holds each time."""
        return self._status[(time - self._start) // HOUR]

    def of_hour(self, time: np.ndarray) -> np.ndarray:
        """The inputs of the hour that holds each time."""
        return np.nan_to_num(self._table[(time - self._start) // HOUR], copy=False)

    def around(self, time: np.ndarray) -> Ramps:
        """Inputs interpolated between the centres of the hours, with their trend into the next."""
        starts, slopes = self._half_hours
        half = time // _HALF_HOUR
        share = ((time - half * _HALF_HOUR) / _HALF_HOUR).astype(np.float32)
        new = np.ones(len(time), bool)
        new[1:] = half[1:] != half[:-1]
        used = half[new] - self._start // _HALF_HOUR
        return Ramps(starts[used], starts[used] + slopes[used], np.cumsum(new) - 1, share)

    @cached_property
    def _half_hours(self) -> tuple[np.ndarray, np.ndarray]:
        """The inputs at the start of each half hour, and their change across it."""
        own = np.nan_to_num(self._table)
        change = np.nan_to_num(np.diff(self._table, axis=0)) / 2
        # Nothing is interpolated across a gap: each side holds its own value up to the seam.
        answered = self._status <= Status.PARTIAL_OMNI
        change[~(answered[1:] & answered[:-1]), FIRST_DRIVER:] = 0
        change[:, FLAGS] = 0
        slopes = np.zeros((len(own), 2, own.shape[1]), np.float32)
        slopes[1:, 0] = slopes[:-1, 1] = change
        starts = np.stack([own - slopes[:, 0], own], axis=1)
        # The trend passes from the last change to the next in the first half of each hour, so
        # that the oval has no steps.
        trend = _TREND_SCALE * slopes[:, :, FIRST_DRIVER : FIRST_DRIVER + len(SIGNALS)]
        starts = np.concatenate([starts, trend], axis=2)
        slopes = np.concatenate([slopes, trend[:, 1:] - trend], axis=2)
        return starts.reshape(2 * len(own), -1), slopes.reshape(2 * len(own), -1)


def gap_kind(inputs: np.ndarray) -> np.ndarray:
    """0 for complete OMNI, 1 without the field, 2 without the electrojets, 3 for a lesser gap."""
    return _KIND_BY_FLAGS[(inputs[:, FLAGS] @ _FLAG_BITS).astype(np.intp)]


def open_gaps(
    inputs: np.ndarray,
    needs: np.ndarray,
    scale: DriverScale,
    share: float,
    rng: np.random.Generator,
) -> None:
    """Hide some groups in `share` of the rows, so that the network learns to do without them."""
    rows = np.flatnonzero(rng.random(len(inputs)) < share)
    missing = (inputs[rows, FLAGS] > 0) | (rng.random((len(rows), len(GROUPS))) < 0.4)
    missing &= scale.known
    answered = (scale.known & ~missing)[:, _ESSENTIAL].any(axis=1)
    rows, missing = rows[answered], missing[answered]
    inputs[rows, FLAGS] = missing
    inputs[rows, FIRST_DRIVER : FIRST_DRIVER + needs.shape[1]] *= ~(missing @ needs)


def _present(values: np.ndarray) -> np.ndarray:
    """Which groups each hour has. A group's variables are all present or all missing."""
    return np.isfinite(values[:, np.searchsorted(GROUP_OF_VARIABLE, np.arange(len(GROUPS)))])


_FLAG_BITS = 2 ** np.arange(len(GROUPS), dtype=np.float32)
_PATTERNS = np.arange(2 ** len(GROUPS))
_KIND_BY_FLAGS = np.select(
    [_PATTERNS >> _ESSENTIAL[0] & 1 == 1, _PATTERNS >> _ESSENTIAL[1] & 1 == 1, _PATTERNS > 0],
    [1, 2, 3],
)
