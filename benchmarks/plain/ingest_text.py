"""FGM CEF or OMNI text files to one Zarr store, with pandas: ingest_text.py OUTPUT FILE..."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

# Each variable's column, from 1, and its fill.
HOURLY = {
    "bx": (13, 999.9), "by": (16, 999.9), "bz": (17, 999.9), "temperature": (23, 9999999),
    "density": (24, 999.9), "speed": (25, 9999), "pressure": (29, 99.99),
    "electric_field": (36, 999.99), "beta": (37, 999.99), "mach": (38, 999.9), "kp": (39, 99),
    "dst": (41, 99999), "ae": (42, 9999), "pc": (52, 999.9), "al": (53, 99999), "au": (54, 99999),
}  # fmt: skip


def omni(files: list[Path]) -> xr.Dataset:
    kept = [0, 1, 2, *(column - 1 for column, _ in HOURLY.values())]
    table = pd.concat(
        pd.read_csv(file, sep=r"\s+", header=None, comment="#", usecols=kept) for file in files
    )
    minutes = ((table[1] - 1) * 24 + table[2]).to_numpy() * 60 + 30
    time = (table[0].to_numpy() - 1970).astype("M8[Y]") + minutes.astype("m8[m]")
    values = {name: table[n - 1].where(table[n - 1] != fill) for name, (n, fill) in HOURLY.items()}
    values["kp"] = (values["kp"] * 0.3).round() / 3
    variables = {name: ("time", each.to_numpy(np.float32)) for name, each in values.items()}
    return xr.Dataset(variables, {"time": time.astype("M8[ns]")})


def cef_records(file: Path) -> pd.DataFrame:
    with file.open("rb") as text:
        while not text.readline().startswith(b"DATA_UNTIL"):
            pass
        return pd.read_csv(text, header=None, comment="!").dropna(subset=1)


def field(files: list[Path]) -> xr.Dataset:
    table = pd.concat(map(cef_records, files))
    values = table.loc[:, 2:8].to_numpy(np.float32)
    values = np.where(values > -1e30, values, np.float32("nan"))
    position = (values[:, 4:] * np.float64(1 / 6371.2)).astype(np.float32)
    return xr.Dataset(
        {
            "b": (("time", "component"), values[:, :3]),
            "b_magnitude": ("time", values[:, 3]),
            "position": (("time", "component"), position),
        },
        {"time": pd.to_datetime(table[0], format="ISO8601").dt.tz_localize(None).to_numpy()},
    )


output, *files = map(Path, sys.argv[1:])
(field if files[0].suffix == ".cef" else omni)(files).to_zarr(output)
