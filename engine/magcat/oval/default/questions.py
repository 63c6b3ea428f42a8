"""The two things that the model is asked: the oval from OMNI alone, and a forecast."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from magcat.oval.default.drivers import GAP_KINDS, NEEDS_AROUND, Drivers, Ramps, gap_kind
from magcat.oval.default.features import NEEDS
from magcat.oval.default.history import History
from magcat.oval.frames import STALE
from magcat.oval.status import Status
from magcat.times import HOUR, MINUTE

AGE_EDGES = np.array([3, 20, 60]) * MINUTE
"""A forecast's band is calibrated apart for boundaries of these ages, and for each kind of gap."""
CELLS = GAP_KINDS * (len(AGE_EDGES) + 1)
AGE_STEPS = np.array([4, 8, 15, 30, 45, 60, 80, 100]) * MINUTE
"""Between these lie the ranges of age that a model has each learnt to forecast from, or not."""

# The next frame has a network of its own: telling a camera's jitter from motion is another job.
RECONSTRUCTION, NEXT_FRAME, LATER = NETWORKS = ("reconstruction", "next_frame", "later")
_NEXT_FRAME_INTERVALS = 3.1


class Posed(NamedTuple):
    """Rows that can be answered, ready for a network."""

    inputs: np.ndarray
    base: np.ndarray | None
    """Recent Fourier terms (row, boundary, term) that the network's answer is added to."""
    age_bin: np.ndarray | int

    @property
    def cell(self) -> np.ndarray:
        """Which calibration of the band each row takes."""
        return self.age_bin * GAP_KINDS + gap_kind(self.inputs)


class Reconstruction:
    """The oval at each time from the OMNI hours around it."""

    needs = NEEDS_AROUND

    def __init__(self, drivers: Drivers, time: np.ndarray) -> None:
        self._drivers, self.time = drivers, time
        self.status = drivers.status(time)
        self.rows = {RECONSTRUCTION: np.flatnonzero(self.status <= Status.PARTIAL_OMNI)}

    def pose(self, rows: np.ndarray) -> Posed:
        return Posed(self.ramps(rows).rows(), None, 0)

    def ramps(self, rows: np.ndarray) -> Ramps:
        return self._drivers.around(self.time[rows])


class Forecast:
    """The oval at each time from what was known `lead` earlier; for a lead of 0, just before.

    A boundary whose age is in one of the `unlearnt` ranges of `AGE_STEPS` counts as none.
    """

    needs = NEEDS

    def __init__(
        self,
        drivers: Drivers,
        history: History,
        time: np.ndarray,
        lead: np.ndarray | int,
        unlearnt: Sequence[int] = (),
    ) -> None:
        self._drivers, self._history, self.time = drivers, history, time
        self._cutoff = time - np.maximum(lead, 1)
        self._ended_hour = (self._cutoff // HOUR - 1) * HOUR
        last_sight = history.last_sight(self._cutoff)
        self.recent = last_sight >= self._cutoff - STALE
        self.age = time - last_sight
        # Training never saw a boundary fresher than one frame.
        self._given_age = np.maximum(self.age, history.interval)
        self.age_range = np.searchsorted(AGE_STEPS, self._given_age)
        self.status = drivers.status(self._ended_hour)
        self.status[~self.recent | np.isin(self.age_range, unlearnt)] = Status.NO_BOUNDARY
        answered = self.status <= Status.PARTIAL_OMNI
        fresh = self.age <= _NEXT_FRAME_INTERVALS * history.interval
        self.rows = {
            NEXT_FRAME: np.flatnonzero(answered & fresh),
            LATER: np.flatnonzero(answered & ~fresh),
        }

    def pose(self, rows: np.ndarray) -> Posed:
        frames, base = self._history.summarise(self._cutoff[rows])
        hour, age = self._ended_hour[rows], self._given_age[rows]
        timing = [
            1.5 * np.log(age / MINUTE / 15),
            2 * age / HOUR - 1,
            2 * (self.time[rows] - hour) / HOUR - 4,
        ]
        inputs = np.hstack(
            [self._drivers.of_hour(hour), np.column_stack(timing), frames], dtype=np.float32
        )
        return Posed(inputs, base, np.searchsorted(AGE_EDGES, age))


Question = Reconstruction | Forecast
"""Each has a `status` for every time, and in `rows` those that each network is to answer."""
