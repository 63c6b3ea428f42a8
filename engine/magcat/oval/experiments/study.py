"""The frames that the experiments work on, and the two ways to split them."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import xxhash

from magcat.digests import digest_of
from magcat.errors import MagcatError
from magcat.oval.catalog import ALGORITHM
from magcat.oval.frames import (
    FEWEST_FRAMES,
    Frames,
    clean_frames,
    frame_interval,
    last_sight,
    mean_of,
    refuse_too_few,
    well_seen,
)
from magcat.oval.methods.estimator import parameters_for
from magcat.oval.methods.previous import (
    POINTS,
    Previous,
    previous_moment,
)
from magcat.oval.methods.records import PAPER_PARAMETERS, OmniRecords
from magcat.oval.omni import HourlyOmni
from magcat.times import DAY, MINUTE, iso
from magcat.version import __version__

TRAINING_SHARE = 3000 / 3842
RANDOM, BY_TIME = SPLITS = ("random", "by time")
_LONGEST_GAP, _FEWEST_TESTED = 2 * DAY, 40


class Sample(NamedTuple):
    """Frames in time order, each with all of its OMNI parameters and a previous frame."""

    time: np.ndarray
    parameters: np.ndarray
    previous: np.ndarray
    observed: np.ndarray


@dataclass(frozen=True)
class Study:
    time: np.ndarray
    latitude: np.ndarray
    omni: OmniRecords
    hourly: HourlyOmni
    """The same OMNI, as the default model takes it."""
    parameters: tuple[str, ...]
    complete: np.ndarray
    """The frames that have every parameter, and a previous frame."""
    train_stop: int
    test_start: int
    sample: Sample
    seed: int

    @classmethod
    def prepare(
        cls,
        frames: Frames,
        omni: OmniRecords,
        hourly: HourlyOmni,
        test_start: int | None,
        size: int,
        seed: int,
    ) -> Self:
        time, latitude = clean_frames(*frames)
        refuse_too_few(time, latitude)
        if test_start is None:
            test_start = int(time[int(TRAINING_SHARE * len(time))])
        if test_start > time[-1]:
            raise MagcatError(
                f"has no frames to test on from {iso(test_start)}; the last is of {iso(time[-1])}"
            )
        # The oval remembers its past for hours, and the solar wind for longer.
        train_stop = test_start - min(_LONGEST_GAP, int(time[-1] - time[0]) // 50)
        early = time < train_stop
        refuse_too_few(time[early], latitude[early], f" before {iso(train_stop)}")
        parameters = parameters_for("paper", omni, time[early])
        seen = well_seen(time[early], latitude[early])
        time, latitude = clean_frames(time, np.where(seen, latitude, np.nan))

        rows, values = latitude.reshape(-1, POINTS), omni.at(time, parameters)
        moment = previous_moment(frame_interval(time))
        complete = last_sight(time, latitude, time - 1) >= time - moment
        complete &= np.isfinite(values).all(axis=1)
        chosen = np.sort(np.random.default_rng(seed).permutation(np.flatnonzero(complete))[:size])
        counts = (time[chosen] < train_stop).sum(), (time[chosen] >= test_start).sum()
        if counts[0] < FEWEST_FRAMES // 2 or counts[1] < _FEWEST_TESTED:
            raise MagcatError(
                f"too few frames have every OMNI parameter and another frame in the "
                f"{moment / MINUTE:.3g} min before: the sample has {counts[0]} before "
                f"{iso(train_stop)} and {counts[1]} from {iso(test_start)}, where "
                f"{FEWEST_FRAMES // 2} and {_FEWEST_TESTED} are needed"
            )
        mean = mean_of(rows[time < train_stop])
        previous = Previous(time, latitude, mean).at(time[chosen] - 1)[0]
        sample = Sample(time[chosen], values[chosen], previous, rows[chosen].astype(float))
        return cls(
            time, latitude, omni, hourly, parameters, complete, train_stop, test_start, sample, seed
        )

    def split(self, how: str, time: np.ndarray, repeat: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Which of these times train, and which test."""
        if how == BY_TIME:
            return time < self.train_stop, time >= self.test_start
        order = np.random.default_rng([self.seed, repeat]).permutation(len(time))
        train = order < round(TRAINING_SHARE * len(time))
        return train, ~train

    def inputs(self, parameters: tuple[str, ...], previous: bool) -> np.ndarray:
        """What a regressor is given for each frame of the sample."""
        values = self.sample.parameters[:, [self.parameters.index(name) for name in parameters]]
        return np.hstack([values, self.sample.previous]) if previous else values

    def fingerprint(self) -> str:
        """Names all that a piece's numbers depend on, besides its own settings."""
        arrays = [self.time, self.latitude, self.sample.time, self.omni.time]
        arrays += [self.omni.columns[name] for name in sorted(self.omni.columns)]
        contents = [xxhash.xxh3_128_hexdigest(array.tobytes()) for array in arrays]
        return digest_of([__version__, ALGORITHM, self.test_start, self.seed, contents])

    def describe(self) -> dict[str, Any]:
        return {
            "frames": len(self.time),
            "first": iso(self.time[0]),
            "last": iso(self.time[-1]),
            "train_stop": iso(self.train_stop),
            "test_start": iso(self.test_start),
            "tested": int((self.complete & (self.time >= self.test_start)).sum()),
            "sample": len(self.sample.time),
            "parameters": list(self.parameters),
            "absent": [name for name in PAPER_PARAMETERS if name not in self.parameters],
            "omni_minutes": self.omni.cadence / MINUTE,
        }
