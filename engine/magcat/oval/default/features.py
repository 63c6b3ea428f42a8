"""What the network is told of each hour: the solar wind, the indices, their past, and the date."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from magcat.oval.omni import GROUPS, VARIABLES, HourlyOmni
from magcat.oval.running import RunningMeans

LAGS = 2
"""How many earlier hours are given one by one."""
MEAN_HOURS = (6, 24)
CLOCK_FEATURES = 12
_HOURS_A_YEAR = 24 * 365.2422

Columns = dict[str, np.ndarray]


class Signal(NamedTuple):
    groups: tuple[str, ...]
    """The groups of OMNI variables that it needs."""
    remembered: bool
    """Whether it comes with its whole past, or only with a short one."""
    compute: Callable[[Columns], np.ndarray]


def _merging(omni: Columns) -> np.ndarray:
    """The field's part in Newell's coupling function: B^(2/3) sin^(8/3) of half the clock angle."""
    transverse = np.hypot(omni["by"], omni["bz"])
    southward = (1 - omni["bz"] / np.maximum(transverse, 1e-3)) / 2
    return transverse ** (2 / 3) * southward ** (4 / 3)


def _strength(omni: Columns) -> np.ndarray:
    return np.sqrt(omni["bx"] ** 2 + omni["by"] ** 2 + omni["bz"] ** 2)


def _squashed(name: str, typical: float) -> Callable[[Columns], np.ndarray]:
    return lambda omni: np.arcsinh(omni[name] / typical)


# Pressure is worked out here because OMNI's products and editions define theirs differently.
# Kp is left out: its three hours end after the hour that lists it, and would leak into a forecast.
SIGNALS = (
    Signal(("field",), False, _squashed("bx", 5)),
    Signal(("field",), False, _squashed("by", 5)),
    Signal(("field",), True, _squashed("bz", 5)),
    Signal(("field",), False, lambda omni: np.minimum(omni["bz"], 0)),
    Signal(("field",), False, lambda omni: np.log1p(_strength(omni))),
    Signal(("field",), True, lambda omni: np.sqrt(_merging(omni))),
    Signal(
        ("field", "speed"),
        True,
        lambda omni: np.sqrt(_merging(omni) * np.abs(omni["speed"] / 400) ** (4 / 3)),
    ),
    Signal(("speed",), False, _squashed("speed", 100)),
    Signal(("density",), False, _squashed("density", 0.5)),
    Signal(
        ("speed", "density"),
        False,
        lambda omni: np.arcsinh(omni["density"] * (omni["speed"] / 200) ** 2),
    ),
    Signal(("electrojets",), True, _squashed("ae", 100)),
    Signal(("electrojets",), True, _squashed("al", 100)),
    Signal(("electrojets",), True, _squashed("au", 100)),
    Signal(("electrojets",), False, lambda omni: omni["al"] / 100),
    Signal(("polar_cap",), True, _squashed("pc", 1)),
    Signal(("ring_current",), True, _squashed("dst", 30)),
)
_REMEMBERED = np.array([signal.remembered for signal in SIGNALS])
# The value, its last change and its shortest mean for all; longer memory for the remembered.
_KEPT = np.concatenate(
    [np.ones(3 * len(SIGNALS), bool), np.tile(_REMEMBERED, LAGS + len(MEAN_HOURS) - 2)]
)
NEEDS = np.tile(
    [[group in signal.groups for signal in SIGNALS] for group in GROUPS], 1 + LAGS + len(MEAN_HOURS)
)[:, _KEPT]
"""For each group of variables, the columns of `driver_features` that are missing without it."""


def driver_features(values: np.ndarray) -> np.ndarray:
    """A row for each hour of `values`, from that hour and earlier ones only.

    The first columns are the hour's own `SIGNALS`.
    """
    columns = dict(zip(VARIABLES, np.ascontiguousarray(values.T), strict=True))
    now = np.column_stack([signal.compute(columns) for signal in SIGNALS])
    earlier = [now]
    for lag in range(1, LAGS + 1):
        shifted = np.vstack([np.full((lag, len(SIGNALS)), np.nan), now])[: len(now)]
        earlier.append(np.where(np.isnan(shifted), earlier[-1], shifted))
    running, end = RunningMeans(now), np.arange(1, len(now) + 1)
    means = [running.between(np.maximum(end - hours, 0), end)[0] for hours in MEAN_HOURS]
    table = np.stack([now, now - earlier[1], means[0], *earlier[2:], *means[1:]], axis=1)
    return np.where(np.isnan(now)[:, None], np.nan, table).reshape(len(now), -1)[:, _KEPT]


def clock_features(omni: HourlyOmni, seasonal: bool) -> np.ndarray:
    """The time of day and of year at the centre of each hour, which set the dipole's tilt."""
    hour = omni.first_hour + np.arange(len(omni.values)) + 0.5
    day, year = (2 * np.pi * (hour % period) / period for period in (24, _HOURS_A_YEAR))
    daily, yearly = (
        [wave(turns * angle) for turns in (1, 2) for wave in (np.sin, np.cos)]
        for angle in (day, year)
    )
    season = [*yearly, *(1.4 * one * other for one in daily[:2] for other in yearly[:2])]
    return 1.5 * np.column_stack([*daily, *(np.array(season) * seasonal)])
