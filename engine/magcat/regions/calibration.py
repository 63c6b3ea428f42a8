"""The chance that a record lies in its population's region, as the reference would have it.

Within each population it is a multinomial logistic regression of the region on the embedding.
"""

from collections.abc import Mapping

import numpy as np
from numpy import float32
lazy from scipy.optimize import minimize

from magcat.regions.evaluation.blocks import deal_folds
from magcat.regions.subsets import thinned
from magcat.regions.vector_math import exp, kernel

PENALTIES = (1e-3, 1e-1, 1e-2, 1e-4)
"""Ridge penalties to choose from. The first serves where the records cannot tell."""
INNER_FOLDS = 3
MOST_RECORDS = 2_000
"""For each population. Neighbours in time add little."""


def region_probability(
    arrays: Mapping[str, np.ndarray], embedding: np.ndarray, population: np.ndarray
) -> np.ndarray:
    """NaN for a record with no label, or of a population with no region."""
    return _probability(
        np.ascontiguousarray(embedding, float32),
        np.ascontiguousarray(population, np.int16),
        arrays["region_weights"],
        arrays["population_region"],
    )


def fit_calibration(
    embedding: np.ndarray,
    population: np.ndarray,
    truth: np.ndarray,
    times: np.ndarray,
    shape: tuple[int, int],
) -> np.ndarray:
    """The `region_weights`, as (population, region, 3 slopes and a constant).

    The penalty is the one that best foretells days left out of these same records, so that the
    probability is no bolder than what carries over from one day to another.
    """
    folds = deal_folds(times, INNER_FOLDS)
    groups = {}
    for index in range(shape[0]):
        rows = np.flatnonzero((population == index + 1) & (truth >= 0))
        if len(rows):
            groups[index] = rows, thinned(rows, MOST_RECORDS)

    def surprise(penalty: float) -> float:
        total = 0.0
        for members, rows in groups.values():
            for fold in range(folds.total if folds else 0):
                unseen = folds.fold[rows] == fold  # type: ignore[union-attr]
                if unseen.any() and not unseen.all():
                    fit, test = rows[~unseen], rows[unseen]
                    weights = _regress(embedding[fit], truth[fit], shape[1], penalty)
                    logs = _log_chances(_with_ones(embedding[test]), weights)
                    total -= (
                        logs[np.arange(len(test)), truth[test]].sum() * len(members) / len(rows)
                    )
        return total

    penalty = min(PENALTIES, key=surprise)
    weights = np.zeros((*shape, embedding.shape[1] + 1), float32)
    for index, (_, rows) in groups.items():
        weights[index] = _regress(embedding[rows], truth[rows], shape[1], penalty)
    return weights


def _regress(points: np.ndarray, truth: np.ndarray, regions: int, penalty: float) -> np.ndarray:
    """Constants are penalised too, so that a region never seen is unlikely but not impossible."""
    centre = points.mean(axis=0, dtype=float)
    spread = float(np.sqrt(points.var(axis=0, dtype=float).sum())) or 1.0
    inputs, targets = _with_ones((points - centre) / spread), np.eye(regions)[truth]
    # A handful of records must not give certainty.
    penalty = max(penalty, 0.1 / len(points))

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = _log_chances(inputs, flat.reshape(regions, -1))
        gradient = ((np.exp(logs) - targets).T @ inputs).ravel() / len(inputs) + penalty * flat
        return -np.vdot(logs, targets) / len(inputs) + penalty / 2 * flat @ flat, gradient

    start = np.zeros(regions * inputs.shape[1])
    weights = minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(regions, -1)
    slopes = weights[:, :-1] / spread
    return np.column_stack([slopes, weights[:, -1] - slopes @ centre])


def _with_ones(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points))])


def _log_chances(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    logits = weights @ inputs.T
    logits -= logits.max(axis=0)
    return (logits - np.log(np.exp(logits).sum(axis=0))).T


@kernel
def _probability(
    points: np.ndarray, population: np.ndarray, weights: np.ndarray, regions: np.ndarray
) -> np.ndarray:
    probability = np.full(len(points), np.nan, float32)
    logits = np.empty(weights.shape[1], float32)
    for record in range(len(points)):
        own = population[record] - 1
        if own < 0 or regions[own] < 0:
            continue
        x, y, z = points[record, 0], points[record, 1], points[record, 2]
        for i in range(len(logits)):
            slopes = weights[own, i, 0] * x + weights[own, i, 1] * y + weights[own, i, 2] * z
            logits[i] = slopes + weights[own, i, 3]
        total = float32(0)
        for i in range(len(logits)):
            total += exp(logits[i] - logits[regions[own]])
        probability[record] = float32(1) / total
    return probability
