"""Take records through every stage of a trained model, with NumPy and compiled loops alone."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy import float32

from magcat.regions.catalog import Status
from magcat.regions.mixture import membership
from magcat.regions.outliers import is_outlier
from magcat.regions.populations import nearest_population
from magcat.regions.reconstruction import Tile, tiles
from magcat.regions.regridding import as_float32, regrid_into
from magcat.regions.scaling import Arrays
from magcat.regions.settings import CODES, COMPONENTS


def label_distributions(
    model: Arrays,
    flux: np.ndarray,
    energy: np.ndarray,
    potential: np.ndarray,
    status: np.ndarray,
    codes: bool = False,
) -> dict[str, np.ndarray]:
    """The catalog's variables for records as measured. Those not marked OK get no label."""
    return label_batches(model, [{"flux": flux, "energy": energy}], potential, status, codes)


def label_batches(
    model: Arrays, batches: Iterable[Arrays], potential: np.ndarray, status: np.ndarray, codes: bool
) -> dict[str, np.ndarray]:
    """The same, for records whose `flux` and `energy` come a batch at a time."""
    grid, floor, status = model["energies"], float(model["flux_floor"][0]), status.copy()
    scale_flux, (volts,) = bool(model["scale_flux"][0]), as_float32(potential)

    def load(tile: np.ndarray) -> Iterator[slice]:
        done = 0
        for batch in batches:
            flux, energy = as_float32(batch["flux"], batch["energy"])
            for rows, count in tiles(len(flux)):
                own, done = slice(done, done + count), done + count
                measured = flux[rows], energy[rows], volts[own]
                regrid_into(*measured, grid, floor, scale_flux, tile, status[own])
                yield own

    return _label(model, load, status, codes)


def label_log_flux(model: Arrays, log_flux: np.ndarray) -> dict[str, np.ndarray]:
    """The catalog's variables for records that are already on the grid."""
    status = np.full(len(log_flux), Status.OK, np.uint8)

    def load(tile: np.ndarray) -> Iterator[slice]:
        for rows, count in tiles(len(log_flux)):
            tile[:count] = log_flux[rows]
            yield rows

    return _label(model, load, status, False)


def _label(
    model: Arrays,
    load: Callable[[np.ndarray], Iterator[slice]],
    status: np.ndarray,
    codes: bool,
) -> dict[str, np.ndarray]:
    """`load` fills a tile with log flux again and again, and each time says of which records."""
    tile, records = Tile(model, len(model.get("encoder", model["pca_mean"]))), len(status)
    embedding, error = np.empty((records, COMPONENTS), float32), np.empty(records, float32)
    measures = {"reconstruction_error": error, "embedding": embedding}
    if codes:
        measures["codes"] = np.empty((records, CODES), float32)
    for rows in load(tile.records):
        count = len(error[rows])
        tile.run()
        tile.embed(embedding[rows])
        error[rows] = tile.error[:count]
        if codes:
            measures["codes"][rows] = tile.codes[:count, :CODES]

    nearest = nearest_population(embedding, model)
    probability = membership(
        embedding,
        nearest,
        model["mixture_means"],
        model["mixture_whiteners"],
        model["mixture_log_peaks"],
    )
    measured = status <= Status.FILLED
    status[measured & is_outlier(embedding, error, model)] = Status.OUTLIER
    labelled = status <= Status.FILLED
    # The mixture is sure of itself far from every Gaussian, where it knows least.
    probability[~labelled] = np.nan
    for values in measures.values():
        values[np.flatnonzero(~measured)] = np.nan
    return {
        "population": (nearest + 1) * labelled,
        "nearest_population": (nearest + 1) * measured,
        "status": status,
        "probability": probability,
        **measures,
    }
