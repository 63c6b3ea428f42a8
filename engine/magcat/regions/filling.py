"""Fill the bins that a record lacks, by interpolation in log flux."""

import numpy as np

from magcat.regions.vector_math import inlined, kernel

MOST_MISSING = 1 / 3
"""The share of a record's bins that may be filled."""
MOST_MISSING_AT_ENDS = 0.1
"""The share of grid energies that may lie beyond a record's data, where filling is a guess."""


@kernel
def fill_missing(log_flux: np.ndarray, pitches: int) -> bool:
    """Fill the NaNs in one record's pitch × energy bins, or return False if it lacks too much."""
    energies, missing = len(log_flux) // pitches, 0
    for i in range(len(log_flux)):
        missing += np.isnan(log_flux[i])
    if missing > MOST_MISSING * len(log_flux):
        return False
    # Along pitch first: flux varies far less with pitch angle than with energy.
    lowest, highest, known = energies, -1, 0
    for energy in range(energies):
        if _fill_line(log_flux, energy, energies, pitches):
            lowest, highest, known = min(lowest, energy), energy, known + 1
    if energies - (highest - lowest + 1) > MOST_MISSING_AT_ENDS * energies:
        return False
    if known < energies:
        for pitch in range(pitches):
            _fill_line(log_flux, pitch * energies, 1, energies)
    return True


@inlined
def _fill_line(values: np.ndarray, start: int, step: int, count: int) -> bool:
    """Straight lines across holes, the nearest value at the ends. False if all is missing."""
    known, left = -1, np.float32(np.nan)
    for i in range(count):
        right = values[np.uint64(start + i * step)]
        if not np.isnan(right):
            left = right if known < 0 else left
            hole = known + 1
            while hole < i:  # a range would be vectorised, at a cost that no short hole repays
                values[start + hole * step] = left + (right - left) * (hole - known) / (i - known)
                hole += 1
            known, left = i, right
    for hole in range(known + 1, count):
        values[start + hole * step] = left
    return known >= 0
