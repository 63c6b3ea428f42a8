"""A trained oval model as plain arrays: all that predicting needs, without torch."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from magcat.errors import MagcatError
from magcat.oval.curves import CURVES
from magcat.oval.default.climatology import Climatology
from magcat.oval.default.drivers import Drivers, DriverScale
from magcat.oval.default.history import History
from magcat.oval.default.network import Network, answer
from magcat.oval.default.questions import (
    AGE_STEPS,
    LATER,
    NETWORKS,
    Forecast,
    Question,
    Reconstruction,
)
from magcat.oval.frames import LONGEST_LEAD, NO_FORECAST, STALE, Frames
from magcat.oval.omni import ESSENTIAL, GROUPS, HourlyOmni
from magcat.times import MINUTE, SECOND


@dataclass(frozen=True)
class Predictor:
    scale: DriverScale
    climatology: Climatology
    frame_interval: int
    networks: dict[str, Network]
    """By name. There are none for forecasts if training had too few close frames."""
    unlearnt_ages: tuple[int, ...] = ()
    """The ranges of `AGE_STEPS` that the gaps between the training frames never gave."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        parts = {"scale": self.scale._asdict(), "climatology": self.climatology._asdict()}
        parts |= {name: network._asdict() for name, network in self.networks.items()}
        return {
            "frame_interval": np.array([self.frame_interval]),
            **{f"unlearnt_age.{step}": np.array([step]) for step in self.unlearnt_ages},
            **{f"{part}.{name}": array for part in parts for name, array in parts[part].items()},
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        networks = {
            part: Network(*(arrays[f"{part}.{name}"] for name in Network._fields))
            for part in NETWORKS
            if f"{part}.stretch" in arrays
        }
        scale = DriverScale(*(arrays[f"scale.{name}"] for name in DriverScale._fields))
        climatology = Climatology(*(arrays[f"climatology.{name}"] for name in Climatology._fields))
        unlearnt = sorted(int(arrays[name][0]) for name in arrays if name.startswith("unlearnt_"))
        return cls(scale, climatology, int(arrays["frame_interval"][0]), networks, tuple(unlearnt))

    def check_omni(self, available: Collection[str], cadence: int) -> None:
        """Refuse OMNI that has only what training lacked. Any cadence is averaged to hours."""
        known = [group for group, had in zip(GROUPS, self.scale.known, strict=True) if had]
        if not any(set(GROUPS[group]).issubset(available) for group in {*known} & {*ESSENTIAL}):
            lacked = (name for group in ESSENTIAL if group not in known for name in GROUPS[group])
            raise MagcatError(f"has only {', '.join(lacked)}, which the model was trained without")

    def check_lead(self, lead: int | None) -> None:
        """Refuse a forecast that training did not prepare for. None asks for no forecast."""
        if lead is None:
            return
        if LATER not in self.networks:
            raise MagcatError(NO_FORECAST)
        if not 0 <= lead <= LONGEST_LEAD:
            raise MagcatError(
                f"a lead of {lead / MINUTE:g} min is outside the 0 to {LONGEST_LEAD // MINUTE} min "
                "that the model is trained for; further ahead, earlier boundaries tell little"
            )
        ages = np.maximum([lead, lead + STALE], self.frame_interval)
        youngest, oldest = np.searchsorted(AGE_STEPS, ages)
        if set(self.unlearnt_ages).issuperset(range(youngest, oldest + 1)):
            raise MagcatError(
                f"this model cannot forecast {lead / MINUTE:g} min ahead: too few of its training "
                "frames lay that far apart"
            )

    def rows(
        self,
        times: Iterable[np.ndarray],
        omni: HourlyOmni,
        frames: Frames | None = None,
        lead: int = 0,
    ) -> Iterator[dict[str, np.ndarray]]:
        """The catalog's variables for each batch of times: a forecast if there are `frames`."""
        drivers = Drivers(omni, self.scale)
        history = None if frames is None else History(frames, self.climatology, self.frame_interval)
        for time in times:
            question: Question = Reconstruction(drivers, time)
            rows = {"time": time}
            if history is not None:
                question = Forecast(drivers, history, time, lead, self.unlearnt_ages)
                age = np.where(question.recent, question.age / SECOND, np.nan)
                rows["boundary_age"] = age.astype(np.float32)
            curves = answer(question, self.networks, self.climatology)
            yield rows | dict(zip(CURVES, curves, strict=True)) | {"status": question.status}
