"""Auroral frames to one Zarr store: ingest_images.py OUTPUT FILE...

The files are fuview's save files of IMAGE WIC, or Polar UVI level 1 with its pointing.
"""

import sys
from pathlib import Path

import numpy as np
import xarray as xr

PIXELS = ("time", "row", "column")
WIC = {"counts": "IMAGE", "mlat": "MLAT", "mlt": "MLT", "solar_zenith": "SZA", "view_zenith": "DZA"}
POINTING = {"or": ["GCI_POS"], "at": ["GCI_R_ASCENSION", "GCI_DECLINATION"], "pa": ["DSP_ANGLE"]}
LBHL, MAJOR_FRAME = 4, np.timedelta64(9200, "ms")


def wic(files):
    from scipy.io import readsav

    frames = [readsav(file)["imageinfo"][0] for file in files]
    day, milliseconds = np.array([frame["TIME"] for frame in frames], np.int64).T
    time = (day // 1000 - 1970).astype("M8[Y]") + (day % 1000 - 1).astype("m8[D]")
    arrays = {
        name: np.stack([frame[tag] for frame in frames], dtype="f4") for name, tag in WIC.items()
    }
    for values in arrays.values():
        values[values < -1e30] = np.nan
    coords = {"time": time + milliseconds.astype("m8[ms]")}
    return xr.Dataset({name: (PIXELS, values) for name, values in arrays.items()}, coords)


def polar(files, kind, names):
    import cdflib

    days = []
    for file in (cdflib.CDF(path) for path in files if path.name.startswith(f"po_{kind}_")):
        arrays = {name: file[name] for name in names}
        variables = {name: (PIXELS[: values.ndim], values) for name, values in arrays.items()}
        days.append(xr.Dataset(variables, {"time": cdflib.cdfepoch.to_datetime(file["epoch"])}))
    return xr.concat(days, "time")


output, *files = map(Path, sys.argv[1:])
if files[0].suffix != ".cdf":
    wic(files).to_zarr(output)
else:
    frames = polar(files, "level1", ["INT_IMAGE", "FILTER", "FRAMERATE", "SYSTEM", "SUSPECT"])
    frames = frames.isel(time=frames.FILTER == LBHL).rename(INT_IMAGE="counts")
    frames["time"] = frames.time - 4 * MAJOR_FRAME - frames.FRAMERATE * MAJOR_FRAME // 2
    frames.to_zarr(output)
    for kind, names in POINTING.items():
        polar(files, kind, names).to_zarr(output / "pointing" / kind)
