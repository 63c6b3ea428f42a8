"""Hourly OMNI files to a Zarr store, CSV and Parquet, with pandas and xarray.

    python recipe.py RAW OUT

It does less than the recipe: it keeps no record of the run, and a rerun does everything again.
"""

import sys
from pathlib import Path

import pandas as pd

# The column, counted from 1, and its fill value.
COLUMNS = {
    "bx": (13, 999.9),
    "by": (16, 999.9),
    "bz": (17, 999.9),
    "temperature": (23, 9999999),
    "density": (24, 999.9),
    "speed": (25, 9999),
    "pressure": (29, 99.99),
    "electric_field": (36, 999.99),
    "beta": (37, 999.99),
    "mach": (38, 999.9),
    "kp": (39, 99),
    "dst": (41, 99999),
    "ae": (42, 9999),
    "pc": (52, 999.9),
    "al": (53, 99999),
    "au": (54, 99999),
}

raw, out = map(Path, sys.argv[1:])
files = sorted(raw.glob("*.dat"))
rows = pd.concat(
    [pd.read_csv(file, sep=r"\s+", header=None, comment="#") for file in files], ignore_index=True
)
omni = pd.DataFrame({name: rows[n - 1].mask(rows[n - 1] == x) for name, (n, x) in COLUMNS.items()})
omni["kp"] = (omni.kp * 0.3).round() / 3
hours = pd.to_timedelta((rows[1] - 1) * 24 + rows[2] + 0.5, "h")
omni = omni.astype("float32").set_index(
    (pd.to_datetime(rows[0], format="%Y") + hours).rename("time")
)

out.mkdir()
omni.to_xarray().to_zarr(out / "omni", consolidated=False)
omni.to_csv(out / "omni.csv")
omni.to_parquet(out / "omni.parquet")
