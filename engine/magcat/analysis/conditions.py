"""The solar wind, the indices and the oval at any times. Where nothing was measured, NaN."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from magcat.regions.screening import nearest
from magcat.store import Batch, Schema, Variable
from magcat.times import DAY

LONGEST_WINDOW = 10 * DAY

# The catalog has a field, a density and a beta of its own. The indices keep their names.
_IMF = ("bx", "by", "bz", "b_magnitude", "by_gse", "bz_gse")
_WIND = ("speed", "density", "temperature", "pressure", "electric_field", "beta", "mach")
_VELOCITY = ("vx", "vy", "vz")
_PREFIXES = dict.fromkeys(_IMF, "imf_") | dict.fromkeys(_WIND + _VELOCITY, "sw_")
_CLOCK_ANGLE = "imf_clock_angle"
_CAP = ("polar_cap_area", "open_flux")
_POINTS = {
    f"{boundary}_{word}": (boundary, mlt)
    for boundary in ("poleward", "equatorward")
    for word, mlt in {"midnight": 0, "noon": 12}.items()
}
# Sums of whole steps are exact, and so the same wherever the series was cut.
_STEP = 2.0**-24

_Arrays = tuple[np.ndarray, ...]


def omni_names(omni: Schema) -> dict[str, str]:
    """The joined name of each variable that can be averaged."""
    return {
        name: _PREFIXES.get(name, "") + name
        for name in omni.visible
        if not omni.variables[name].dims and np.dtype(omni.variables[name].dtype).kind == "f"
    }


def omni_variables(omni: Schema) -> dict[str, Variable]:
    variables = {
        joined: Variable(dtype="float32", attrs=omni.variables[name].attrs)
        for name, joined in omni_names(omni).items()
    }
    if {"imf_by", "imf_bz"} <= variables.keys():
        words = "Angle of (imf_by, imf_bz) from north: 0 is northward and 180 southward"
        variables[_CLOCK_ANGLE] = _variable("degrees", words)
    return variables


def oval_variables(oval: Schema) -> dict[str, Variable]:
    words = "Magnetic latitude of the northern oval's {} boundary at {} MLT"
    return {
        **{name: Variable(dtype="float32", attrs=oval.variables[name].attrs) for name in _CAP},
        **{name: _variable("degrees", words.format(*point)) for name, point in _POINTS.items()},
    }


@dataclass(frozen=True)
class Averaging:
    """A record at t gets the mean from t - lag - window to t - lag. All times are in ns."""

    cadence: int
    lag: int
    window: int
    min_coverage: float


class Wind:
    """OMNI, in which a sample stands for its own minute or hour and for no other time."""

    def __init__(self, samples: Batch, names: Mapping[str, str], averaging: Averaging) -> None:
        self._averaging = averaging
        self._starts = samples["time"] - averaging.cadence // 2
        self._values = {joined: _padded(samples[name]) for name, joined in names.items()}
        self._sums = {name: _sums(x) for name, x in self._values.items() if averaging.window}

    def at(self, times: np.ndarray) -> Batch:
        cadence, window = self._averaging.cadence, self._averaging.window
        end = times - self._averaging.lag
        if window:
            ends = self._place(end - window), self._place(end)
            found = {name: self._mean(sums, *ends) for name, sums in self._sums.items()}
        else:
            rows = np.searchsorted(self._starts, end, "right") - 1
            rows[end >= np.append(self._starts, 0)[rows] + cadence] = -1
            found = {name: values[rows] for name, values in self._values.items()}
        if {"imf_by", "imf_bz"} <= found.keys():
            found[_CLOCK_ANGLE] = _clock_angle(found["imf_by"], found["imf_bz"])
        return found

    def _place(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first sample that ends after each time, and how much of it lies before that time."""
        rows = np.searchsorted(self._starts + self._averaging.cadence, times, "right")
        begun = np.append(self._starts, times.max(initial=0))[rows]
        return rows, np.maximum(times - begun, 0)

    def _mean(self, sums: _Arrays, first: _Arrays, last: _Arrays) -> np.ndarray:
        cadence, (low, before), (high, within) = self._averaging.cadence, first, last
        known, steps, counts, totals = sums
        covered = (
            (counts[high] - counts[low]) * cadence + within * known[high] - before * known[low]
        )
        total = (totals[high] - totals[low]) * float(cadence)
        total += within * steps[high].astype(float) - before * steps[low].astype(float)
        enough = covered >= max(round(self._averaging.min_coverage * self._averaging.window), 1)
        return (total * _STEP / np.where(enough, covered, np.nan)).astype(np.float32)


class Oval:
    """The nearest row of an oval catalog, if it is within `tolerance` ns."""

    READS = (*_CAP, "poleward", "equatorward")

    def __init__(self, rows: Batch, tolerance: int) -> None:
        self._time, self._tolerance = rows["time"], tolerance
        points = {name: rows[boundary][:, mlt] for name, (boundary, mlt) in _POINTS.items()}
        values = {name: rows[name] for name in _CAP} | points
        self._values = {name: _padded(column) for name, column in values.items()}

    def at(self, times: np.ndarray) -> Batch:
        rows = nearest(self._time, times, self._tolerance + 1)
        return {name: values[rows] for name, values in self._values.items()}


def _sums(values: np.ndarray) -> _Arrays:
    """Whether each sample is known, its value in steps, and the totals of both before it."""
    known = np.isfinite(values)
    steps = np.rint(np.where(known, values, 0).astype(float) / _STEP).astype(np.int64)
    # A running total may wrap around, but the difference of two is still right.
    return known, steps, np.cumsum(known) - known, np.cumsum(steps) - steps


def _clock_angle(by: np.ndarray, bz: np.ndarray) -> np.ndarray:
    """Folded, so that a mean or a range of it never straddles ±180°."""
    angle = np.degrees(np.arctan2(np.abs(by), bz, dtype=float))
    return np.where((by == 0) & (bz == 0), np.nan, angle).astype(np.float32)


def _padded(values: np.ndarray) -> np.ndarray:
    """With a last row of NaN, which stands for no sample."""
    return np.append(values, np.float32(np.nan))


def _variable(units: str, description: str) -> Variable:
    return Variable(dtype="float32", attrs={"units": units, "description": description})
