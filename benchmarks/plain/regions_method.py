"""What `regions_train.py` and `regions_evaluate.py` share: read, regrid and cluster.

It does a little less than magcat: a record with a missing bin is dropped rather than filled, and
the mean shift has scikit-learn's flat kernel, seeded from bins, which is its quickest.
"""

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.cluster import MeanShift
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_argmin

SAMPLES = 55_000
np.seterr(invalid="ignore", divide="ignore")


def read(listing, names):
    """`listing` names a Zarr partition on each line."""
    paths = listing.read_text().splitlines()
    parts = [xr.open_zarr(path, chunks=None, consolidated=False)[names] for path in paths]
    return xr.concat(parts, "time").load()


def sample(spectra, potentials):
    """Usable records, with the potential of each as `volts`."""
    data = read(spectra, ["flux", "energy", "quality"])
    efw = read(potentials, ["potential", "quality"])
    potential = efw.potential.where(efw.quality >= 2) * np.float32(1.19)
    data["volts"] = potential.reindex(time=data.time, method="nearest", tolerance="3999ms")
    usable = (data.quality >= 2) & data.volts.notnull() & data.flux.notnull().any(["pitch", "bin"])
    rows = np.random.default_rng(0).permutation(np.flatnonzero(usable))[:SAMPLES]
    return data.isel(time=np.sort(rows))


def regrid(data, grid, floor):
    """The log flux of the complete records, and their times."""
    flux, energy, volts = data.flux.values, data.energy.values, data.volts.values[:, None]
    energy = np.where(energy > volts, energy, np.inf)
    order = np.argsort(energy, axis=1)
    energy, wanted = np.take_along_axis(energy, order, axis=1), grid + volts
    last = np.isfinite(energy).sum(axis=1, keepdims=True) - 1
    above = (energy[:, None, :] <= wanted[:, :, None]).sum(axis=2).clip(1, last)
    low, high = (np.take_along_axis(energy, i, axis=1) for i in (above - 1, above))
    weight = np.log(wanted / low) / np.log(high / low)
    weight = np.where(np.abs(weight - 0.5) <= 1, weight.clip(0, 1), np.nan)[:, None, :]
    channels = (np.take_along_axis(order, i, axis=1)[:, None, :] for i in (above - 1, above))
    low, high = (np.log10(np.maximum(np.take_along_axis(flux, i, 2), floor)) for i in channels)
    result = low + weight * (high - low) + 2 * np.log10(grid / wanted)[:, None, :]
    result = np.maximum(result, np.log10(floor)).reshape(len(flux), -1)
    complete = np.isfinite(result).all(axis=1)
    return result[complete], pd.DatetimeIndex(data.time[complete])


def cluster(features):
    """The PCA, the embedding, and the modes that have at least 90 records."""
    pca = PCA(3).fit(features)
    points = pca.transform(features)
    bandwidth = 0.23 * float(np.sqrt(points.var(axis=0).sum()))
    shift = MeanShift(bandwidth=bandwidth, bin_seeding=True).fit(points)
    return pca, points, shift.cluster_centers_[np.bincount(shift.labels_) >= 90]


def nearest(points, modes):
    return pairwise_distances_argmin(points, modes)
