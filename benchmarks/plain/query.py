"""The intervals of populations 1 and 2 under northward IMF, with a probability of at least 0.9.

python query.py CATALOG OUT
"""

import sys
from pathlib import Path

import pandas as pd
import xarray as xr

catalog, out = map(Path, sys.argv[1:])
out.parent.mkdir(exist_ok=True)
records = xr.open_zarr(catalog, chunks=None, consolidated=False)
frame = records[["population", "probability", "imf_bz"]].to_dataframe().reset_index()
frame = frame[frame.population.isin([1, 2]) & (frame.imf_bz > 0) & (frame.probability >= 0.9)]
breaks = (frame.population.diff() != 0) | (frame.time.diff() > "6s")
intervals = frame.groupby(breaks.cumsum()).agg(
    start=("time", "first"),
    stop=("time", "last"),
    population=("population", "first"),
    records=("time", "size"),
    imf_bz=("imf_bz", "mean"),
    probability=("probability", "mean"),
)
intervals["start"] = intervals.start.dt.tz_localize("UTC") - pd.Timedelta("2s")
intervals["stop"] = intervals.stop.dt.tz_localize("UTC") + pd.Timedelta("2s")
intervals.to_parquet(out, index=False)
