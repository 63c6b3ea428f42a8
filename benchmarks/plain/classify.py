"""Store to region catalog with xarray, NumPy, torch and scikit-learn.

    python classify.py PEACE_LIST EFW_LIST MODEL TRAINING_POINTS OUT

The lists name a Zarr partition on each line.
It does a little less than magcat: a record with a missing bin gets no label, rather than being
filled, and intervals are plain runs of one label.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import xarray as xr
from safetensors.numpy import load_file
from sklearn.metrics import pairwise_distances_argmin
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors

CHUNK = 8192
np.seterr(invalid="ignore")

peace_list, efw_list, model_file, points_file, out = map(Path, sys.argv[1:])
model = load_file(model_file)
weights = {name: torch.from_numpy(array) for name, array in model.items()}
neighbours = NearestNeighbors(n_neighbors=1).fit(np.load(points_file))
mixture = GaussianMixture(len(model["modes"]))
mixture.means_ = model["mixture_means"]
mixture.precisions_cholesky_ = model["mixture_whiteners"].transpose(0, 2, 1)
mixture.weights_ = np.exp(model["mixture_log_peaks"]) / np.linalg.det(model["mixture_whiteners"])


def partitions(listing):
    paths = listing.read_text().splitlines()
    return [xr.open_zarr(path, chunks=None, consolidated=False) for path in paths]


def regrid(flux, energy, volts):
    grid, floor = model["energies"], model["flux_floor"]
    energy = np.where(energy > volts[:, None], energy, np.inf)
    order = np.argsort(energy, axis=1)
    energy = np.take_along_axis(energy, order, axis=1)
    wanted = grid + volts[:, None]
    last = np.isfinite(energy).sum(axis=1, keepdims=True) - 1
    above = (energy[:, None, :] <= wanted[:, :, None]).sum(axis=2).clip(1, last)
    low, high = (np.take_along_axis(energy, i, axis=1) for i in (above - 1, above))
    weight = np.log(wanted / low) / np.log(high / low)
    weight = np.where(np.abs(weight - 0.5) <= 1, weight.clip(0, 1), np.nan)[:, None, :]
    log_flux = np.log10(np.maximum(flux, floor))
    low, high = (
        np.take_along_axis(log_flux, np.take_along_axis(order, i, axis=1)[:, None, :], axis=2)
        for i in (above - 1, above)
    )
    result = low + weight * (high - low) + 2 * np.log10(grid / wanted)[:, None, :]
    return np.maximum(result, np.log10(floor)).reshape(len(flux), -1)


@torch.no_grad()
def classify(chunk, volts):
    log_flux = regrid(chunk.flux.values, chunk.energy.values, volts)
    usable = np.isfinite(log_flux).all(axis=1) & (chunk.quality.values >= 2)
    x = torch.from_numpy(log_flux[usable])
    codes = torch.relu(x @ weights["encoder"] + weights["encoder_bias"])
    low, high = weights["log_range"]
    rebuilt = low + (high - low) * (codes @ weights["decoder"] + weights["decoder_bias"]).sigmoid()
    error = (rebuilt - x).square().mean(dim=1).sqrt().numpy()
    points = ((rebuilt - weights["pca_mean"]) @ weights["pca_axes"].T).numpy()
    nearest = pairwise_distances_argmin(points, model["modes"])
    probability = mixture.predict_proba(points)[np.arange(len(points)), nearest]
    distance = neighbours.kneighbors(points)[0][:, 0]
    outlier = (error > model["error_limit"]) | (distance > model["distance_limit"])

    def spread(values, fill):
        whole = np.full((len(usable), *values.shape[1:]), fill, values.dtype)
        whole[usable] = values
        return ("time", "component")[: values.ndim], whole

    variables = {
        "population": spread(np.where(outlier, 0, nearest + 1).astype("i2"), 0),
        "nearest_population": spread(nearest.astype("i2") + 1, 0),
        "probability": spread(probability, np.nan),
        "reconstruction_error": spread(error, np.nan),
        "embedding": spread(points, np.nan),
    }
    return xr.Dataset(variables, {"time": chunk.time})


efw = xr.concat([part[["potential", "quality"]] for part in partitions(efw_list)], "time")
potential = efw.potential.where(efw.quality >= 2) * np.float32(1.19)
results = []
for part in partitions(peace_list):
    volts = potential.reindex(time=part.time, method="nearest", tolerance="3999ms")
    for start in range(0, len(volts), CHUNK):
        rows = slice(start, start + CHUNK)
        results.append(classify(part.isel(time=rows), volts.values[rows]))
catalog = xr.concat(results, "time")
catalog.to_zarr(out / "catalog.zarr", consolidated=False)

records = catalog[["population", "probability"]].to_dataframe().reset_index()
breaks = (records.population.diff() != 0) | (records.time.diff() > pd.Timedelta("6s"))
runs = records.groupby(breaks.cumsum()).agg(
    start=("time", "first"),
    stop=("time", "last"),
    population=("population", "first"),
    records=("time", "size"),
    probability=("probability", "mean"),
)
runs = runs[(runs.population > 0) & (runs.records >= 3)]
runs.to_parquet(out / "intervals.parquet")
runs.to_csv(out / "intervals.csv")
