"""A Zarr store as Parquet or CSV with pandas, a VOTable with astropy, or daily CDFs with cdflib.

    python export.py STORE OUT

It writes no provenance. A CDF gets the attributes that ISTP requires, and no others.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

REQUIRED = """Data_type Data_version Descriptor Logical_file_id Logical_source
Logical_source_description PI_affiliation PI_name Source_name TEXT"""
KINDS = {
    "float32": ("CDF_REAL4", -1e31, 1e30),
    "int16": ("CDF_INT2", -32768, 32767),
    "uint8": ("CDF_UINT1", 255, 254),
}


def described(name, role):
    return {"CATDESC": name, "FIELDNAM": name, "LABLAXIS": name, "UNITS": " ", "VAR_TYPE": role}


store, out = map(Path, sys.argv[1:])
out.parent.mkdir(exist_ok=True)
records = xr.open_zarr(store, chunks=None, consolidated=False)
columns = {"time": records.time.values}
for name, variable in records.data_vars.items():
    if variable.ndim == 1:
        columns[name] = variable.values
    else:
        dim = variable.dims[1]
        ends = "xyz" if name == "position" else [f"{dim}{i}" for i in range(variable.shape[1])]
        columns |= zip([f"{name}_{end}" for end in ends], variable.values.T, strict=True)
frame = pd.DataFrame(columns)

if out.suffix == ".parquet":
    frame.to_parquet(out)
elif out.suffix == ".csv":
    frame.to_csv(out, index=False)
elif out.suffix == ".xml":
    from astropy.table import Table

    frame["time"] = np.datetime_as_string(frame["time"].values, "us")
    Table.from_pandas(frame).write(out, format="votable")
else:
    from cdflib import cdfepoch
    from cdflib.cdfwrite import CDF

    scalar = {"Num_Elements": 1, "Rec_Vary": True, "Dim_Sizes": []}
    for day, rows in frame.groupby(frame["time"].dt.floor("D")):
        midnight = cdfepoch.compute_tt2000([day.year, day.month, day.day, *[0] * 6])
        epoch = midnight + (rows.pop("time") - day).to_numpy("m8[ns]").astype(np.int64)
        with CDF(out.with_stem(f"{out.stem}_{day:%Y%m%d}_v01")) as file:
            file.write_globalattrs({name: {0: out.stem} for name in REQUIRED.split()})
            spec = {"Variable": "Epoch", "Data_Type": CDF.CDF_TIME_TT2000, **scalar}
            file.write_var(spec, described("Epoch", "support_data"), epoch)
            for name, column in rows.items():
                kind, fill, highest = KINDS[column.dtype.name]
                spec = {"Variable": name, "Data_Type": getattr(CDF, kind), **scalar}
                limits = {"FILLVAL": fill, "VALIDMIN": -highest * (fill < 0), "VALIDMAX": highest}
                attrs = described(name, "data") | {key: [x, kind] for key, x in limits.items()}
                attrs |= {"DEPEND_0": "Epoch", "DISPLAY_TYPE": "time_series", "FORMAT": "G14.7"}
                file.write_var(spec, attrs, column.fillna(-1e31).to_numpy())
