"""A trained preset as plain arrays, and the catalog's rows from it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from magcat.errors import MagcatError
from magcat.oval.curves import CURVES, MLTS
from magcat.oval.frames import LONGEST_LEAD, NO_FORECAST, STALE, Frames, last_sight
from magcat.oval.kernels import put_in_order
from magcat.oval.methods.presets import PRESET_TABLE
from magcat.oval.methods.previous import POINTS, Previous
from magcat.oval.methods.records import OmniRecords
from magcat.oval.methods.regressors import Regressor
from magcat.oval.status import Status
from magcat.times import MINUTE, SECOND

_TILE = 4096
_LAYOUT = ("low", "high", "mean", "age_edges")


class Posed(NamedTuple):
    """A row for each time, ready for a regressor."""

    inputs: np.ndarray
    status: np.ndarray
    stage: np.ndarray
    age: np.ndarray
    """Seconds since both boundaries were seen; NaN if that is too long ago, or for OMNI alone."""
    stale: np.ndarray
    """(time, point): whether the previous boundary has it from an older frame, or filled in."""


class Stage(NamedTuple):
    regressor: Regressor
    band: np.ndarray
    """(stale, side, point): degrees down to the 5th percentile, and up to the 95th."""


@dataclass(frozen=True)
class PresetPredictor:
    preset: str
    parameters: tuple[str, ...]
    cadence: int
    """Of the OMNI that it was trained on."""
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    """Of each point in training; NaN for those that cannot be learnt."""
    age_edges: np.ndarray
    stages: dict[int, Stage]
    """0 answers from OMNI alone, and k forecasts from boundaries up to the kth edge old."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        names = " ".join([self.preset, *self.parameters]).encode()
        arrays = {"names": np.frombuffer(names, np.uint8), "cadence": np.array([self.cadence])}
        for number, (regressor, band) in self.stages.items():
            own = regressor.arrays_ | {"band": band}
            arrays |= {f"{number}.{name}": array for name, array in own.items()}
        return arrays | {name: getattr(self, name) for name in _LAYOUT}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        preset, *parameters = arrays["names"].tobytes().decode().split()
        stages = {}
        for number in range(1 + len(arrays["age_edges"])):
            prefix, regressor = f"{number}.", PRESET_TABLE[preset].regressor()
            own = [name for name in arrays if name.startswith(prefix)]
            regressor.arrays_ = {name.removeprefix(prefix): arrays[name] for name in own}
            if own:
                stages[number] = Stage(regressor, regressor.arrays_.pop("band"))
        layout = {name: arrays[name] for name in _LAYOUT}
        return cls(preset, tuple(parameters), int(arrays["cadence"][0]), stages=stages, **layout)

    def check_omni(self, available: Collection[str], cadence: int) -> None:
        if lacking := [name for name in self.parameters if name not in available]:
            raise MagcatError(f"has no {', '.join(lacking)}, which this {self.preset} model needs")
        if self.parameters and cadence != self.cadence:
            raise MagcatError(
                f"has records of {cadence / MINUTE:g} min, but this {self.preset} model was "
                f"trained on OMNI of {self.cadence / MINUTE:g} min"
            )

    def check_lead(self, lead: int | None) -> None:
        """Refuse what training did not prepare for. None asks for the oval from OMNI alone."""
        if lead is None:
            if 0 not in self.stages:
                raise MagcatError(f"a {self.preset} model needs boundaries to forecast from")
            return
        if not len(self.age_edges):
            raise MagcatError(NO_FORECAST)
        longest = min(int(self.age_edges[-1]) - 1, LONGEST_LEAD)
        if not 0 <= lead <= longest:
            raise MagcatError(
                f"a lead of {lead / MINUTE:g} min is beyond the {longest / MINUTE:.3g} min "
                "that this model is trained for"
            )

    def rows(
        self,
        times: Iterable[np.ndarray],
        omni: OmniRecords,
        frames: Frames | None = None,
        lead: int = 0,
    ) -> Iterator[dict[str, np.ndarray]]:
        """The catalog's variables for each batch of times: a forecast if there are `frames`."""
        previous = None if frames is None else Previous(*frames, self.mean)
        for time in times:
            posed = self.pose(time, omni, previous, lead)
            rows = {"time": time} | ({"boundary_age": posed.age} if previous else {})
            yield (
                rows | dict(zip(CURVES, self.answer(posed), strict=True)) | {"status": posed.status}
            )

    def pose(
        self, time: np.ndarray, omni: OmniRecords, previous: Previous | None, lead: np.ndarray | int
    ) -> Posed:
        """A forecast uses nothing later than `lead` before; for a lead of 0, than just before."""
        cutoff = time - np.maximum(lead, 1)
        names = self.parameters
        inputs = omni.known_by(cutoff, names) if previous else omni.at(time, names)
        status = np.select(
            [
                np.isnan(inputs).any(axis=1),
                ((inputs < self.low) | (inputs > self.high)).any(axis=1),
            ],
            [Status.NO_OMNI, Status.OUT_OF_RANGE],
            Status.OK,
        ).astype(np.uint8)
        stage, age = np.zeros(len(time), int), np.full(len(time), np.nan, np.float32)
        stale = np.zeros((len(time), POINTS), bool)
        if previous:
            sight = last_sight(previous.time, previous.latitude, cutoff)
            recent = sight >= cutoff - STALE
            age[recent] = (time - sight)[recent] / SECOND
            stage = 1 + np.searchsorted(self.age_edges, time - sight)
            status[~recent | (stage > len(self.age_edges))] = Status.NO_BOUNDARY
            if PRESET_TABLE[self.preset].previous:
                points, seen = previous.at(cutoff)
                inputs, stale = np.hstack([inputs, points]), seen < sight[:, None]
        return Posed(inputs, status, stage, age, stale)

    def answer(self, posed: Posed) -> np.ndarray:
        """`CURVES` in degrees as (curve, time, MLT); NaN where there is no answer."""
        curves = np.full((len(CURVES), len(posed.status), MLTS), np.nan, np.float32)
        for number, (regressor, band) in self.stages.items():
            own = np.flatnonzero((posed.stage == number) & (posed.status == Status.OK))
            for first in range(0, len(own), _TILE):
                rows = own[first : first + _TILE]
                # A point that training could not score has no band, and so gets no value.
                value = np.where(
                    np.isnan(band[0, 0]), np.nan, regressor.predict(posed.inputs[rows])
                )
                sides = np.where(posed.stale[rows, None], band[1], band[0])
                tile = np.hstack([value[:, None], sides], dtype=np.float32)
                curves[:, rows] = tile.reshape(-1, len(CURVES), MLTS).transpose(1, 0, 2)
        put_in_order(curves)
        return curves
