"""Light CDF files to one Zarr store, with cdflib and xarray: ingest_cdf_joined.py OUTPUT FILE...

It reads only the variables that it keeps, of Cluster FGM or of MMS electron spectra.
"""

import sys

import cdflib
import numpy as np
import xarray as xr


def field(cdf):
    dataset = cdf.globalattsget()["DATASET_ID"][0]
    b, magnitude = (cdf.varget(f"{name}__{dataset}") for name in ("B_vec_xyz_gse", "B_mag"))
    return {
        "time": ("time", cdflib.cdfepoch.to_datetime(cdf.varget(f"time_tags__{dataset}"))),
        "b": (("time", "component"), np.where(b > -1e29, b, np.nan)),
        "b_magnitude": ("time", np.where(magnitude >= 0, magnitude, np.nan)),
    }


def spectra(cdf):
    sectors = [cdf.varget(f"mms1_des_energyspectr_{s}_fast") for s in ("par", "perp", "anti")]
    flux = np.stack(sectors, axis=1)
    start = cdflib.cdfepoch.to_datetime(cdf.varget("Epoch"))
    return {
        "time": ("time", start + np.timedelta64(2250, "ms")),
        "flux": (("time", "pitch", "bin"), np.where(flux >= 0, flux, np.nan)),
        "energy": (("time", "bin"), cdf.varget("mms1_des_energy_fast")),
        "quality": ("time", cdf.varget("mms1_des_errorflags_fast")),
    }


output, *files = sys.argv[1:]
read = spectra if "des-moms" in files[0] else field
xr.concat([xr.Dataset(read(cdflib.CDF(file))) for file in sorted(files)], "time").to_zarr(output)
