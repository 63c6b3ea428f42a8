"""OMNI at any resolution, as the means over whole UTC hours that the model works from."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from magcat.errors import MagcatError
from magcat.oval.running import mean_of_steps, whole_steps
from magcat.times import HOUR

# Variables that one instrument or index provides, and that so go missing together.
GROUPS = {
    "field": ("bx", "by", "bz"),
    "electrojets": ("ae", "al", "au"),
    "speed": ("speed",),
    "density": ("density",),
    "polar_cap": ("pc",),
    "ring_current": ("dst",),
}
VARIABLES = tuple(name for names in GROUPS.values() for name in names)
GROUP_OF_VARIABLE = np.repeat(np.arange(len(GROUPS)), [len(names) for names in GROUPS.values()])
ESSENTIAL = ("field", "electrojets")
"""An hour needs one of these groups. The others alone say too little about the oval."""
# High-resolution OMNI has no Dst. SYM-H measures the same ring current, by the minute.
STAND_INS = {"dst": "sym_h"}
LEAST_SHARE_OF_HOUR = 0.25
_RANGE_MARGIN = 0.25


@dataclass(frozen=True)
class HourlyOmni:
    first_hour: int
    """Hours since 1970 at the start of the first row."""
    values: np.ndarray
    """A row for each hour and a column for each of `VARIABLES`; NaN where missing."""

    def between(self, start: int, stop: int) -> HourlyOmni:
        """The hours that touch [start, stop), with NaN for those that this does not reach."""
        rows = np.arange(start // HOUR, -(-stop // HOUR)) - self.first_hour
        inside = (rows >= 0) & (rows < len(self.values))
        values = np.full((len(rows), len(VARIABLES)), np.nan)
        values[inside] = self.values[rows[inside]]
        return HourlyOmni(start // HOUR, values)

    def at(self, time: np.ndarray, name: str) -> np.ndarray:
        """A variable in the hour that holds each time."""
        return self.values[time // HOUR - self.first_hour, VARIABLES.index(name)]


def names_to_read(available: Iterable[str]) -> list[str]:
    """Those of a store's variables that the model can use."""
    return sorted({*VARIABLES, *STAND_INS.values()}.intersection(available))


def hourly_means(
    batches: Iterable[Mapping[str, np.ndarray]], cadence: int, start: int, stop: int
) -> HourlyOmni:
    """Average records that are `cadence` ns long over each hour that touches [start, stop)."""
    first_hour = start // HOUR
    hours = -(-stop // HOUR) - first_hour
    totals, counts = np.zeros((2, hours, len(VARIABLES)))
    for batch in batches:
        # A record belongs to the hour in which it ends, so an ended hour holds nothing later.
        hour = (batch["time"] + cadence // 2 - 1) // HOUR - first_hour
        inside = (hour >= 0) & (hour < hours)
        for column, name in enumerate(VARIABLES):
            source = name if name in batch else STAND_INS.get(name, "")
            if source in batch:
                steps, present = whole_steps(batch[source][inside])
                totals[:, column] += np.bincount(hour[inside], steps, hours)
                counts[:, column] += np.bincount(hour[inside], present, hours)
    values = mean_of_steps(totals, counts)
    values[counts < LEAST_SHARE_OF_HOUR * (HOUR // cadence)] = np.nan
    for group in range(len(GROUPS)):
        members = np.flatnonzero(group == GROUP_OF_VARIABLE)
        lacking = np.flatnonzero(np.isnan(values[:, members]).any(axis=1))
        values[lacking[:, None], members] = np.nan
    return HourlyOmni(first_hour, values)


def check_usable(available: Collection[str], cadence: int) -> None:
    """Refuse OMNI from which no row at all could be answered."""
    if not any(set(GROUPS[group]).issubset(available) for group in ESSENTIAL):
        raise MagcatError("has neither bx, by and bz nor ae, al and au, and the oval needs either")
    if cadence <= 0 or HOUR % cadence:
        raise MagcatError(
            f"OMNI records of {cadence / 1e9:g} s do not add up to whole hours; "
            "use hourly, 5-minute or 1-minute OMNI"
        )


def widened(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The range in which a model answers, from the range that it was trained on."""
    return low - _RANGE_MARGIN * (high - low), high + _RANGE_MARGIN * (high - low)
