"""A region catalog's coverage, occurrence, spectra, maps and spectrogram, as a page and for print.

    python report.py CATALOG DISTRIBUTIONS OUT

It takes the distributions to lie on the model's grid already.
"""

import sys
from base64 import b64encode
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import LogNorm

catalog, store, out = map(Path, sys.argv[1:])
out.parent.mkdir(exist_ok=True)
records, data = (xr.open_zarr(x, chunks=None, consolidated=False) for x in (catalog, store))
frame = records[["population", "status", "probability"]].to_dataframe()
frame[["X", "Y", "Z"]] = np.floor(records.position.values)
labelled = frame[frame.population > 0]
spectra, energies = data.flux.mean("pitch").to_pandas(), data.energy[0].values
page = [frame[name].value_counts().to_frame().to_html() for name in ("status", "population")]


def save(figure, name):
    for ending in ("png", "pdf"):
        figure.savefig(out.with_name(f"{name}.{ending}"), dpi=200)
    plt.close(figure)
    picture = b64encode(out.with_name(f"{name}.png").read_bytes()).decode()
    page.append(f'<img src="data:image/png;base64,{picture}">')


def panels(count):
    rows = -(-count // 4)
    look = {"sharex": True, "sharey": True, "figsize": (7.2, 1 + 1.6 * rows)}
    figure, axes = plt.subplots(rows, -(-count // rows), layout="constrained", **look)
    return figure, np.ravel(axes)


period = "MS" if frame.index[-1] - frame.index[0] > pd.Timedelta("120D") else "h"
for name, rows, key in (("coverage", frame, "status"), ("occurrence", labelled, "population")):
    counts = rows.groupby([pd.Grouper(level="time", freq=period), key]).size().unstack(fill_value=0)
    counts.to_csv(out.with_name(f"{name}.csv"))
    figure, axes = plt.subplots(figsize=(7.2, 2.5), layout="constrained")
    shown = counts if name == "coverage" else counts.div(counts.sum(axis=1), axis=0)
    axes.stackplot(counts.index, shown.T, labels=counts.columns, step="post")
    axes.set(xlabel="Time (UTC)", ylabel=name)
    figure.legend(loc="outside lower center", ncols=8)
    save(figure, name)

means = spectra.loc[labelled.index].groupby(labelled.population).mean()
means = means[labelled.population.value_counts().sort_index() >= 30]
if len(means):
    figure, axes = panels(len(means))
    for panel, (number, spectrum) in zip(axes, means.iterrows(), strict=False):
        panel.loglog(energies, spectrum)
        panel.set(title=f"Population {number}", xlabel="Energy (eV)")
    save(figure, "spectra")

cells = {}
for plane in ("XY", "XZ", "YZ"):
    cells[plane] = labelled.value_counts([*plane, "population"])
    counts = cells[plane].unstack(fill_value=0)
    total = counts.sum(axis=1)
    figure, axes = panels(1 + counts.shape[1])
    maps = {"All records": total, **counts.div(total, axis=0)}
    for panel, (title, values) in zip(axes, maps.items(), strict=False):
        grid = values.unstack(0)
        limits = {"norm": LogNorm()} if title == "All records" else {"vmin": 0, "vmax": 1}
        panel.pcolormesh(grid.columns, grid.index, grid, **limits)
        panel.set(title=title, xlabel=plane[0], ylabel=plane[1], aspect="equal")
    for panel in axes[:2]:
        figure.colorbar(panel.collections[0], ax=axes, location="bottom")
    save(figure, f"map-{plane}")
heads = ["plane", "first axis from", "second axis from", "population"]
pd.concat(cells, names=heads).rename("records").to_csv(out.with_name("maps.csv"))

shown = frame[: frame.index[0] + pd.Timedelta("6h" if period == "MS" else "1D")]
figure, axes = plt.subplots(3, sharex=True, figsize=(7.2, 4.5), layout="constrained")
axes[0].plot(shown.population, ".")
flux = spectra.loc[shown.index].T
mesh = axes[1].pcolormesh(shown.index, energies, flux, norm=LogNorm(), rasterized=True)
axes[1].set(yscale="log", ylabel="Energy (eV)")
figure.colorbar(mesh, ax=axes[1])
axes[2].plot(shown.probability)
save(figure, "spectrogram")
out.write_text("\n".join(page))
