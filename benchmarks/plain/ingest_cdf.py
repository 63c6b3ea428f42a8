"""PEACE CDF files to one Zarr store each, with cdflib and xarray: ingest_cdf.py OUTPUT FILE..."""

import sys
from pathlib import Path

from cdflib import cdfepoch
from cdflib.xarray import cdf_to_xarray

KEPT = {
    "time_tags": "time",
    "Data": "flux",
    "Sweep_Energy": "energy",
    "Status_Quality": "quality",
    "Mode_Sensor": "sensor",
}

output, *files = map(Path, sys.argv[1:])
for file in files:
    dataset = cdf_to_xarray(str(file), to_datetime=False)  # which overflows on the fill time
    suffix = dataset.attrs["DATASET_ID"][0]
    dataset = dataset.rename({f"{theirs}__{suffix}": ours for theirs, ours in KEPT.items()})
    dataset = dataset[list(KEPT.values())].drop_attrs()
    dataset["time"] = cdfepoch.to_datetime(dataset["time"].values)
    for name in ("flux", "energy"):
        values = dataset[name].values
        values[values < 0] = float("nan")
    dataset.to_zarr(output / f"{file.name}.zarr")
