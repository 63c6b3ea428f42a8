"""The default region method, from stores to a saved model, in torch and scikit-learn.

python regions_train.py SPECTRA_LIST POTENTIAL_LIST LOW_EV HIGH_EV EPOCHS OUT
"""

import sys
from pathlib import Path

import numpy as np
import torch
from regions_method import cluster, nearest, regrid, sample
from sklearn.neighbors import NearestNeighbors

spectra, potentials, out = (Path(sys.argv[i]) for i in (1, 2, 6))
grid, epochs = np.geomspace(*map(float, sys.argv[3:5]), 26, dtype="f4"), int(sys.argv[5])

data = sample(spectra, potentials)
on_grid = ((data.energy >= grid[0]) & (data.energy <= grid[-1])).values[:, None, :]
floor = np.quantile(data.flux.values[on_grid & (data.flux.values > 0)], 0.01)
log_flux, times = regrid(data, grid, floor)

torch.manual_seed(0)
low, high = log_flux.min(), log_flux.max()
scaled = torch.from_numpy((log_flux - low) / (high - low))
held_out = np.arange(len(scaled)) * 120 // len(scaled) % 6 == 0
training, validation = scaled[~held_out], scaled[held_out]
mean, width = training.mean(0), scaled.shape[1]
network = torch.nn.Sequential(
    torch.nn.Linear(width, 32), torch.nn.ReLU(), torch.nn.Linear(32, width)
)
network[2].bias.data = torch.logit(mean, eps=1e-3)
optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)
loss, losses = torch.nn.BCEWithLogitsLoss(), []
for _ in range(epochs):
    for rows in torch.randperm(len(training)).split(256):
        batch = training[rows]
        optimiser.zero_grad()
        loss(network(batch - mean), batch).backward()
        optimiser.step()
    with torch.no_grad():
        losses.append(loss(network(validation - mean), validation).item())

with torch.no_grad():
    rebuilt = low + (high - low) * network(scaled - mean).sigmoid().numpy()
error = np.sqrt(np.mean((rebuilt - log_flux) ** 2, axis=1))
pca, points, modes = cluster(rebuilt)
population = nearest(points, modes)
members = [points[population == index] for index in range(len(modes))]
distances = NearestNeighbors(n_neighbors=1).fit(points[~held_out]).kneighbors(points[held_out])[0]

out.mkdir(parents=True)
torch.save(network.state_dict(), out / "network.pt")
np.savez(
    out / "model.npz",
    floor=floor,
    losses=losses,
    pca_mean=pca.mean_,
    pca_axes=pca.components_,
    modes=modes,
    means=[each.mean(axis=0) for each in members],
    covariances=[np.cov(each.T) for each in members],
    limits=[np.quantile(error, 0.9995), np.quantile(distances, 0.99)],
    time=times.values,
    population=population,
    error=error,
)
