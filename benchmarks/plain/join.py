"""1-minute OMNI, 20 minutes earlier, at each record of a catalog, and its medians in each interval.

    python join.py CATALOG OMNI OUT

Intervals are plain runs of one label.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

WIND = "speed", "density", "temperature", "pressure", "electric_field", "beta", "mach"

catalog, omni, out = map(Path, sys.argv[1:])
records, wind = (xr.open_zarr(x, chunks=None, consolidated=False).load() for x in (catalog, omni))
earlier = records.time.values - np.timedelta64(20, "m")
wind = wind.reindex(time=earlier, method="nearest", tolerance=pd.Timedelta("30s"))
wind = wind.assign_coords(time=records.time).rename(
    {name: f"imf_{name}" for name in ("bx", "by", "bz")} | {name: f"sw_{name}" for name in WIND}
)
angle = np.degrees(np.arctan2(abs(wind.imf_by), wind.imf_bz))
wind["imf_clock_angle"] = angle.where((wind.imf_by != 0) | (wind.imf_bz != 0))
records.merge(wind).drop_encoding().to_zarr(out / "records.zarr", consolidated=False)

frame = wind.to_dataframe().reset_index()
frame[["x", "y", "z"]] = records.position.values
context = frame.columns[1:]
frame = frame.assign(population=records.population.values, probability=records.probability.values)
runs = frame.groupby(((frame.population.diff() != 0) | (frame.time.diff() > "6s")).cumsum())
intervals = runs.agg(
    start=("time", "first"),
    stop=("time", "last"),
    population=("population", "first"),
    records=("time", "size"),
    probability=("probability", "mean"),
).join(runs[list(context)].median())
intervals = intervals[(intervals.population > 0) & (intervals.records >= 3)]
intervals.to_parquet(out / "intervals.parquet")
intervals.to_csv(out / "intervals.csv")
