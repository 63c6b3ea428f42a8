"""Score a region model against intervals, beside the majority class and plain PCA in four folds.

python regions_evaluate.py SPECTRA_LIST POTENTIAL_LIST MODEL INTERVALS OUT
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from regions_method import cluster, nearest, regrid, sample
from safetensors import safe_open
from scipy.special import expit
from sklearn.metrics import classification_report

spectra, potentials, model_file, listing, out = map(Path, sys.argv[1:])
with safe_open(model_file, "numpy") as file:
    model = {name: file.get_tensor(name) for name in list(file.keys())}
    populations = json.loads(file.metadata()["model"])["scores"]["populations"]

log_flux, times = regrid(sample(spectra, potentials), model["energies"], model["flux_floor"])
listed = pd.read_csv(listing, parse_dates=["start", "stop"], comment="#")
rows = pd.IntervalIndex.from_arrays(listed.start, listed.stop, "left").get_indexer(times)
log_flux, times, truth = log_flux[rows >= 0], times[rows >= 0], listed.label.values[rows[rows >= 0]]

codes = np.maximum(log_flux @ model["encoder"] + model["encoder_bias"], 0)
low, high = model["log_range"]
rebuilt = low + (high - low) * expit(codes @ model["decoder"] + model["decoder_bias"])
population = nearest((rebuilt - model["pca_mean"]) @ model["pca_axes"].T, model["modes"])
guesses = pd.DataFrame({"model": np.array([one["region"] for one in populations])[population]})

fold = pd.factorize(times.floor("D" if times.normalize().nunique() > 2 else "2h"))[0] % 4
for unseen in (fold == index for index in np.unique(fold)):
    guesses.loc[unseen, "majority"] = pd.Series(truth[~unseen]).mode()[0]
    if (~unseen).sum() >= 1000:
        pca, points, modes = cluster(log_flux[~unseen])
        names = pd.crosstab(nearest(points, modes), truth[~unseen]).idxmax(axis=1).values
        guesses.loc[unseen, "pca"] = names[nearest(pca.transform(log_flux[unseen]), modes)]

scores = {
    name: classification_report(truth, guess, output_dict=True, zero_division=0)
    for name, guess in guesses.items()
}
out.write_text(json.dumps(scores))
