"""Fit every stage from log flux on the grid to populations."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from magcat.errors import MagcatError
from magcat.regions.clustering import absolute_bandwidth, find_populations
from magcat.regions.embedding import Components, PcaFitter
from magcat.regions.labelling import label_log_flux
from magcat.regions.mixture import fit_mixture, likeliest
from magcat.regions.outliers import fit_outliers
from magcat.regions.populations import typical_energies
from magcat.regions.reconstruction import PCA_INPUTS, embed, feature_blocks
from magcat.regions.scaling import fit_scaling
from magcat.regions.settings import COMPONENTS, LEAST_RECORDS, Method
from magcat.regions.subsets import validation_records
lazy from magcat.regions.autoencoder import train_autoencoder

Progress = Callable[[float], None]
"""Is called with each further share of the network's training that is done."""


class Fit(NamedTuple):
    arrays: dict[str, np.ndarray]
    """All that labelling needs."""
    labels: dict[str, np.ndarray]
    """The catalog's variables for the training records."""
    held_out: np.ndarray
    """Marks the records that validated the network."""
    scores: dict[str, Any]


def fit_method(
    log_flux: np.ndarray,
    energies: np.ndarray,
    method: Method,
    seed: int,
    fit_pca: PcaFitter | None = None,
    progress: Progress | None = None,
) -> Fit:
    """`log_flux` is (record, pitch × energy) as float32, with the records in time order."""
    if len(log_flux) < LEAST_RECORDS:
        raise MagcatError(f"training needs {LEAST_RECORDS:,} records, not {len(log_flux):,}")
    held_out = validation_records(len(log_flux), method.validation, method.validation_one_in, seed)
    training = np.flatnonzero(~held_out)
    if all(np.array_equal(log_flux[row], log_flux[training[0]]) for row in training):
        raise MagcatError("the training records are all the same, so there is nothing to learn")

    # The order of a threaded sum, and so the model, would depend on the number of cores.
    with threadpool_limits(1):
        arrays, loss = _fit_network(log_flux, held_out, method, seed, progress or (lambda _: None))
        # Held-out records take part from here on: a rare population may lie wholly among them.
        components = (fit_pca or _pca_in_process)(feature_blocks(log_flux, arrays))
        arrays |= components.arrays()
        points, error = embed(log_flux, arrays)
        bandwidth = absolute_bandwidth(points, method)
        clusters = find_populations(points, bandwidth, method)
        typical = typical_energies(log_flux, clusters.members, np.asarray(energies, float))
        clusters = clusters.in_order_of(typical)
        arrays |= clusters.arrays(method)
        arrays |= fit_outliers(points, error, held_out, bandwidth, method)
        arrays |= fit_mixture(points, clusters.members, method.mixture)

    labels = label_log_flux(arrays, log_flux)
    scores = {
        "loss": loss,
        "explained_variance": components.explained.tolist(),
        "bandwidth": bandwidth if clusters.modes else None,
        "modes": clusters.modes,
        "population_records": np.bincount(clusters.members).tolist(),
        "population_energy": np.sort(typical).tolist(),
    }
    return Fit(arrays, labels, held_out, scores | _label_scores(labels, arrays, held_out))


def _fit_network(
    log_flux: np.ndarray, held_out: np.ndarray, method: Method, seed: int, progress: Progress
) -> tuple[dict[str, np.ndarray], dict[str, list[float]]]:
    arrays = dict(fit_scaling(log_flux, held_out, method.scaling))
    arrays["pca_of"] = np.array([PCA_INPUTS.index(method.pca_of)], np.uint8)
    if not method.has_codes:
        progress(1)
        return arrays, {"epoch": [], "training": [], "validation": []}
    weights, loss = train_autoencoder(log_flux, held_out, arrays, method, seed, progress)
    return arrays | weights, loss


def _pca_in_process(blocks: Iterable[np.ndarray]) -> Components:
    """scikit-learn's PCA would need all the blocks at once, and longer to load than this takes."""
    with_ones = (np.column_stack([np.ones(len(block)), block]) for block in blocks)
    moments = np.sum([block.T @ block for block in with_ones], axis=0)
    mean = moments[0, 1:] / moments[0, 0]
    variances, axes = np.linalg.eigh(moments[1:, 1:] / moments[0, 0] - np.outer(mean, mean))
    shares = variances / (variances.sum() or 1)
    return Components(mean, axes.T[::-1][:COMPONENTS], shares[::-1][:COMPONENTS])


def _label_scores(
    labels: dict[str, np.ndarray], arrays: dict[str, np.ndarray], held_out: np.ndarray
) -> dict[str, float]:
    labelled = labels["population"] > 0
    favoured = likeliest(labels["embedding"][labelled], arrays) + 1
    return {
        "outliers": int(np.count_nonzero(~labelled)),
        "error_limit": float(arrays["error_limit"][0]),
        "held_out_error": float(np.median(labels["reconstruction_error"][held_out])),
        "mixture_agreement": float(np.mean(favoured == labels["population"][labelled])),
        "probability_above_90": float(np.mean(labels["probability"][labelled] > 0.9)),
        "probability_below_50": float(np.mean(labels["probability"][labelled] < 0.5)),
    }
