"""Hourly OMNI to a 1-minute oval catalog with pandas, torch and xarray.

    python predict.py OMNI_LIST MODEL OUT

The list names a Zarr partition on each line. It does a little less than magcat: it holds the whole
catalog in memory, and neither checksums its chunks nor forces them to the disk.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import xarray as xr
from oval_inputs import GROUPS, NAMES, driver_table, open_parts
from safetensors.numpy import load_file

CHUNK = 8192

omni_list, model_file, out = map(Path, sys.argv[1:])
model = load_file(model_file)
omni = open_parts(omni_list)[NAMES].to_dataframe().asfreq("1h")

missing = pd.concat([omni[group].isna().any(axis=1) for group in GROUPS], axis=1)
for column, group in enumerate(GROUPS):
    omni.loc[missing[column], group] = np.nan
extreme = ((omni < model["scale.low"]) | (omni > model["scale.high"])).any(axis=1)
reasons = [missing[0] & missing[1], extreme.rolling(3, 1).max() > 0, missing.any(axis=1)]
status = np.select(reasons, [2, 3, 1]).astype("u1")
omni = omni.clip(model["scale.low"], model["scale.high"], axis=1)

drivers = (driver_table(omni) - model["scale.mean"]) / model["scale.spread"]

# One more hour at each end, for the clock to be interpolated towards.
hour = (omni.index[0] - pd.Timestamp(0)) / pd.Timedelta("1h") + np.arange(-1, len(omni) + 1)
daily, yearly = (
    [wave(turns * 2 * np.pi * hour / period) for turns in (1, 2) for wave in (np.sin, np.cos)]
    for period in (24, 24 * 365.2422)
)
season = [*yearly, *(1.4 * one * other for one in daily[:2] for other in yearly[:2])]
clock = 1.5 * np.column_stack([*daily, *(np.array(season) * model["scale.seasonal"])])

answered = status < 2
driver_change = np.nan_to_num(np.diff(drivers, axis=0)) * (answered[1:] & answered[:-1])[:, None]
change = np.hstack(
    [np.zeros((len(omni) + 1, 6)), np.diff(clock, axis=0), np.pad(driver_change, ((1, 1), (0, 0)))]
)
table = np.hstack([missing, clock[1:-1], np.nan_to_num(drivers)])
gap = np.select([missing[0], missing[1], missing.any(axis=1)], [1, 2, 3])
table, change = torch.tensor(table, dtype=torch.float32), torch.tensor(change, dtype=torch.float32)
stretch = torch.from_numpy(model["reconstruction.stretch"][gap])

layers = [torch.nn.Linear(*model[f"reconstruction.weights{n}"].shape) for n in (1, 2, 3)]
for n, layer in enumerate(layers, 1):
    weights = model[f"reconstruction.weights{n}"].T * (1 if n == 1 else 6)
    layer.weight.data = torch.from_numpy(weights).contiguous()
    layer.bias.data = torch.from_numpy(model[f"reconstruction.bias{n}"])
network = torch.nn.Sequential(
    layers[0], torch.nn.Hardswish(), layers[1], torch.nn.Hardswish(), layers[2]
)
basis = torch.from_numpy(model["climatology.basis"])
mean_oval = torch.from_numpy(model["climatology.mean"])

time = pd.date_range(omni.index[0].floor("1h"), periods=60 * len(omni), freq="1min")
names = [name + edge for edge in ("", "_p05", "_p95") for name in ("poleward", "equatorward")]
catalog = {name: np.empty((len(time), 24), np.float32) for name in [*names, "width"]}
catalog |= {name: np.empty(len(time), np.float32) for name in ("polar_cap_area", "open_flux")}
with torch.inference_mode():
    for first in range(0, len(time), CHUNK):
        minute = torch.arange(first, min(first + CHUNK, len(time)))
        row, offset = minute // 60, (minute % 60 / 60 - 0.5)[:, None]
        inputs = table[row] + offset * change[row + (offset[:, 0] >= 0)]
        signals = change[:, 18:34]
        trend = 1.5 * torch.lerp(signals[row], signals[row + 1], (2 * offset + 1).clamp(max=1))
        terms = network(torch.hstack([inputs, trend])).view(-1, 6, 5) * stretch[row, :, None]
        curves = terms @ basis
        value, widths = curves[:, :2] + mean_oval, curves[:, 2:].clamp(min=0.02)
        poleward = value[:, 0].clamp(max=90)
        equatorward = torch.minimum(value[:, 1], poleward)
        lowest, highest = equatorward - widths[:, 1], (poleward + widths[:, 2]).clamp(max=90)
        edges = [torch.maximum(poleward - widths[:, 0], lowest), lowest, highest]
        edges.append(torch.minimum(equatorward + widths[:, 3], highest))
        angle, hemisphere = torch.deg2rad(poleward), 2 * np.pi * 6371.2**2
        area = hemisphere * (1 - angle.sin()).mean(dim=1)
        flux = hemisphere * 30_120e-12 * angle.cos().square().mean(dim=1)
        results = [poleward, equatorward, *edges, poleward - equatorward, area, flux]
        for name, values in zip(catalog, results, strict=True):
            catalog[name][first : first + CHUNK] = values.numpy()

status = np.repeat(status, 60)
for values in catalog.values():
    values[status >= 2] = np.nan
variables = {name: (("time", "mlt")[: values.ndim], values) for name, values in catalog.items()}
dataset = xr.Dataset(variables | {"status": ("time", status)}, {"time": time, "mlt": range(24)})
dataset.to_zarr(out, consolidated=False)
