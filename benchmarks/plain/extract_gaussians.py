"""The oval's boundaries from a Zarr store of located frames: extract_gaussians.py FRAMES OUTPUT

In each hour of MLT, SciPy fits a Gaussian on a quadratic to the mean counts by latitude, and the
boundaries lie one full width at half maximum from its peak. Dayglow gets no treatment of its own.
"""

import sys
import warnings
from contextlib import suppress

import numpy as np
import xarray as xr
from scipy.optimize import curve_fit

LATITUDES = np.arange(50.5, 90)
warnings.simplefilter("ignore")


def model(latitude, height, centre, width, *background):
    gaussian = height * np.exp(-0.5 * ((latitude - centre) / width) ** 2)
    return gaussian + np.polyval(background, latitude - 70)


frames = xr.open_zarr(sys.argv[1], chunks=None)
found = np.full((frames.sizes["time"], 2, 24), np.nan)
pixels = (frames[name].values for name in ("counts", "mlat", "mlt", "view_zenith"))
for edges, counts, mlat, mlt, view in zip(found, *pixels, strict=True):
    used = (mlat >= 50) & (mlat < 90) & (view < 75) & (counts > 0)
    cells = (mlt[used] + 0.5).astype(int) % 24 * 40 + (mlat[used] - 50).astype(int)
    profiles = np.bincount(cells, counts[used], 24 * 40) / np.bincount(cells, minlength=24 * 40)
    for hour, profile in enumerate(profiles.reshape(24, 40)):
        x, y = LATITUDES[np.isfinite(profile)], profile[np.isfinite(profile)]
        with suppress(RuntimeError, TypeError, ValueError):  # too few bins, or no fit
            guess = np.ptp(y), x[y.argmax()], 2, 0, 0, y.min()
            height, centre, width, *_ = curve_fit(model, x, y, guess, maxfev=200)[0]
            if height > 0 and 0.5 < abs(width) < 6:
                edges[:, hour] = centre + np.array([2.355, -2.355]) * abs(width)
variables = {
    "poleward": (("time", "mlt"), found[:, 0]),
    "equatorward": (("time", "mlt"), found[:, 1]),
}
xr.Dataset(variables, {"time": frames.time}).to_zarr(sys.argv[2])
