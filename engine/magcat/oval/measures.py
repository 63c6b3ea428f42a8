"""What follows from the two boundaries: the polar cap's area and flux, and the oval's width."""

import numpy as np

from magcat.oval.curves import MLTS

EARTH_RADIUS_KM = 6371.2
"""The reference radius of IGRF, and so of AACGM."""
DIPOLE_NT = 30_120
"""The dipole's field at the equator in IGRF for 2000. It falls by about 0.06 % a year."""
_HEMISPHERE_KM2 = 2 * np.pi * EARTH_RADIUS_KM**2
_HEMISPHERE_GWB = _HEMISPHERE_KM2 * 1e6 * DIPOLE_NT * 1e-9 / 1e9

VARIABLES = {
    "width": (("mlt",), "degrees", "poleward minus equatorward"),
    "polar_cap_area": (
        (),
        "km^2",
        f"area inside poleward, in magnetic coordinates on a sphere of {EARTH_RADIUS_KM} km",
    ),
    "open_flux": (
        (),
        "GWb",
        f"magnetic flux inside poleward, for a dipole of {DIPOLE_NT} nT at the equator",
    ),
}
"""The dimensions, units and description of each."""


def measures(poleward: np.ndarray, equatorward: np.ndarray) -> dict[str, np.ndarray]:
    """`VARIABLES` from latitudes (time, MLT). A cap that lacks a point has no area or flux.

    Out to colatitude c, a sector holds 1 - cos c of its hemisphere's area and sin^2 c of its flux.
    """
    cosine = np.sin(poleward * np.float32(np.pi / 180))
    return {  # einsum sums such short rows four times as fast as `sum`
        "width": poleward - equatorward,
        "polar_cap_area": _HEMISPHERE_KM2 * (1 - np.einsum("tm->t", cosine) / MLTS),
        "open_flux": _HEMISPHERE_GWB * (1 - np.einsum("tm,tm->t", cosine, cosine) / MLTS),
    }
