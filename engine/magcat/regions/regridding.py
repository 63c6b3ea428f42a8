"""From each record's own energy table to log flux on a fixed grid, less the potential."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from magcat.regions.catalog import Status
from magcat.regions.filling import fill_missing
from magcat.regions.lanes import (
    LANES,
    Lanes,
    greatest,
    least,
    load,
    magnitude,
    pick,
    prefetch,
    spread,
    store,
    where,
)
from magcat.regions.vector_math import inlined, kernel, log10

FLOOR_QUANTILE = 0.01


class Grid(NamedTuple):
    """Evenly spaced log energies, in eV."""

    low: float
    high: float
    bins: int

    @property
    def energies(self) -> np.ndarray:
        return np.geomspace(self.low, self.high, self.bins, dtype=float32)


def flux_floor(flux: np.ndarray, energy: np.ndarray, grid: Grid) -> float:
    """About the least flux that the instrument can tell from none, within the grid's range."""
    on_grid = (energy >= grid.low) & (energy <= grid.high)
    counted = flux[on_grid[:, None, :] & (flux > 0) & (flux < np.inf)]
    return (
        float(np.quantile(counted, FLOOR_QUANTILE, overwrite_input=True)) if counted.size else 1.0
    )


def grid_arrays(grid: Grid, floor: float, scale_flux: bool) -> dict[str, np.ndarray]:
    """What a model must hold to regrid records as its sample was."""
    return {
        "energies": grid.energies,
        "flux_floor": np.array([floor], float32),
        "scale_flux": np.array([scale_flux], np.uint8),
    }


def regrid(
    flux: np.ndarray,
    energy: np.ndarray,
    potential: np.ndarray,
    grid: Grid,
    floor: float,
    scale_flux: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Log10 flux as (record, pitch × energy), and each record's status.

    `flux` is energy flux as (record, pitch, bin), `energy` is (record, bin) in eV, and
    `potential` is in volts. Without `scale_flux` it shifts the energies alone. The row of an
    incomplete record means nothing.
    """
    log_flux = np.empty((len(flux), flux.shape[1] * grid.bins), float32)
    status = np.full(len(flux), Status.OK, np.uint8)
    flux, energy, potential = as_float32(flux, energy, potential)
    regrid_into(flux, energy, potential, grid.energies, floor, scale_flux, log_flux, status)
    return log_flux, status


def as_float32(*arrays: np.ndarray) -> list[np.ndarray]:
    """The one layout that the kernels are compiled for."""
    return [np.ascontiguousarray(array, float32) for array in arrays]


@kernel
def regrid_into(
    flux: np.ndarray,
    energy: np.ndarray,
    potential: np.ndarray,
    grid: np.ndarray,
    floor: float,
    scale_flux: bool,
    out: np.ndarray,
    status: np.ndarray,
) -> None:
    """Regrid the records whose status is OK, and mark those that are filled or incomplete."""
    records, pitches, bins = flux.shape
    points = len(grid)
    if energy.shape != (records, bins) or len(potential) != records or len(status) != records:
        raise ValueError("the flux, the energies and the potential differ in records or bins")
    if len(out) < records or out.shape[1] != pitches * points or points < 2:
        raise ValueError("the records do not fit the grid")
    log_floor, step = log10(spread(floor)), log10(spread(grid[1] / grid[0]))
    logs = np.zeros(pitches * bins + LANES, float32)  # with room for whole vectors
    for record in range(records):
        if status[record] == Status.OK:
            _take_logs(flux, record, floor, logs)
            volts, total = potential[record], spread(0)
            end = (record + 1) * pitches * points
            # Downwards, so that what a row's last lanes spill into the next is written over.
            for point in range((points - 1) // LANES * LANES, -1, -LANES):
                # An electron of energy E is measured at E + φ, and energy flux goes as E squared.
                true = load(grid, point, points - point, grid[-1])
                wanted = where(true + volts > 1e-3, true + volts, 1e-3)
                gain = (log10(true) - log10(wanted)) * (2 * scale_flux)
                below, above, weight = _bracket(energy, record, volts, wanted, step)
                first = least(where(below < above, below, above))
                last = greatest(where(below > above, below, above))
                for pitch in range(pitches):
                    start = pitch * bins + first
                    low, high = _picked(logs, start, last - first, below - first, above - first)
                    value = low + weight * (high - low) + gain
                    value = where(value < log_floor, log_floor, value)
                    offset = (record * pitches + pitch) * points + point
                    store(out, offset, end - offset if points >= LANES else points, value)
                    total = total + value
            if least(where(total < np.inf, 1, 0)) == 0:  # some value is NaN
                filled = fill_missing(out[record], pitches)
                status[record] = Status.FILLED if filled else Status.INCOMPLETE
        if status[record] > Status.FILLED:
            for i in range(out.shape[1]):
                out[record, i] = 0


@inlined
def _bracket(
    energy: np.ndarray, record: int, volts: float32, wanted: Lanes, step: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """The channels either side of each wanted energy, and the upper one's weight, or else NaN.

    An energy counts as measured within one grid step of a channel, or within half a step beyond
    the outermost one, which is inside that channel's own passband.
    """
    low, high, below, above = spread(0), spread(np.inf), spread(0), spread(0)
    # Below the potential the sensor sees the spacecraft's own photoelectrons.
    cut = float32(0) if volts < 0 else volts
    for channel in range(energy.shape[1]):
        level = energy[record, channel]
        if level > cut:
            under, over = where(level <= wanted, level, 0), where(level > wanted, level, np.inf)
            below, low = where(under > low, channel, below), where(under > low, under, low)
            above, high = where(over <= high, channel, above), where(over < high, over, high)
    down = where(low > 0, magnitude(log10(wanted) - log10(low)), np.inf)
    up = where(high < np.inf, magnitude(log10(high) - log10(wanted)), np.inf)
    between = up + down < np.inf
    measured = where(down < up, down, up) <= where(between, step, step * 0.5)
    weight = where(measured, where(between, down / (up + down), 0), np.nan)
    return where(low > 0, below, above), where(high < np.inf, above, below), weight


@inlined
def _take_logs(flux: np.ndarray, record: int, floor: float, logs: np.ndarray) -> None:
    size = flux.shape[1] * flux.shape[2]
    for offset in range(0, size, LANES):
        prefetch(flux, (record + 1) * size + offset)  # which the processor does not foresee
        values = load(flux, record * size + offset, size - offset, 0)
        found = log10(where(values > floor, values, floor))
        store(logs, offset, LANES, where(magnitude(values) < np.inf, found, np.nan))


@inlined
def _picked(
    logs: np.ndarray, start: int, furthest: int, below: Lanes, above: Lanes
) -> tuple[Lanes, Lanes]:
    """The values at two sets of places, which are counted from `start`."""
    values, passed = load(logs, start, LANES, 0), LANES
    low, high = pick(values, below), pick(values, above)
    while passed <= furthest:
        values = load(logs, start + passed, LANES, 0)
        low = where(below >= passed, pick(values, below), low)
        high = where(above >= passed, pick(values, above), high)
        passed += LANES
    return low, high
