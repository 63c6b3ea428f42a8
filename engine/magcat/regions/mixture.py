"""A Gaussian mixture in the embedding, with one Gaussian for each population."""

from collections.abc import Mapping

import numpy as np
from numpy import float32
from threadpoolctl import threadpool_limits
lazy from sklearn.mixture import GaussianMixture

from magcat.regions.settings import Mixture
from magcat.regions.subsets import thinned
from magcat.regions.vector_math import exp, kernel

_MOST_EM_POINTS = 200_000


def fit_mixture(
    points: np.ndarray, members: np.ndarray, how: Mixture = "members"
) -> dict[str, np.ndarray]:
    """Fit each Gaussian to its own members, and for "em" go on from there.

    From a start of its own, expectation-maximisation would not tell whose Gaussian is whose.
    """
    ridge = 1e-6 * float(points.var(axis=0).sum())
    groups = [points[members == index].astype(float) for index in range(members.max() + 1)]
    means = np.array([group.mean(axis=0) for group in groups])
    covariances = np.array([np.cov(group.T, bias=True) for group in groups])
    covariances += ridge * np.eye(points.shape[1])
    shares = np.bincount(members) / len(members)
    if how == "em":
        precisions = np.linalg.inv(covariances)
        mixture = GaussianMixture(
            len(groups),
            reg_covar=ridge,
            max_iter=1000,
            weights_init=shares,
            means_init=means,
            precisions_init=(precisions + precisions.mT) / 2,
        )
        with threadpool_limits(1):  # again, since scikit-learn has only now brought its pools
            mixture.fit(thinned(points, _MOST_EM_POINTS).astype(float))
        shares, means, covariances = mixture.weights_, mixture.means_, mixture.covariances_
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    arrays = {
        "mixture_means": means,
        "mixture_whiteners": whiteners,
        "mixture_log_peaks": np.log(shares * np.linalg.det(whiteners)),
    }
    return {name: np.ascontiguousarray(value, float32) for name, value in arrays.items()}


def likeliest(points: np.ndarray, mixture: Mapping[str, np.ndarray]) -> np.ndarray:
    """The index of the Gaussian that most probably holds each point."""
    best, chosen = np.full(len(points), -np.inf), np.zeros(len(points), np.int16)
    for index, mean in enumerate(mixture["mixture_means"]):
        whitened = (points - mean) @ mixture["mixture_whiteners"][index].T
        log_density = mixture["mixture_log_peaks"][index] - 0.5 * np.square(whitened).sum(axis=1)
        chosen[log_density > best] = index
        best = np.maximum(best, log_density)
    return chosen


@kernel
def membership(
    points: np.ndarray,
    chosen: np.ndarray,
    means: np.ndarray,
    whiteners: np.ndarray,
    log_peaks: np.ndarray,
) -> np.ndarray:
    """The posterior probability of each point's `chosen` Gaussian."""
    probability = np.empty(len(points), float32)
    log_density = np.empty(len(means), float32)
    for record in range(len(points)):
        for i in range(len(means)):
            x = points[record, 0] - means[i, 0]
            y = points[record, 1] - means[i, 1]
            z = points[record, 2] - means[i, 2]
            u = whiteners[i, 0, 0] * x
            v = whiteners[i, 1, 0] * x + whiteners[i, 1, 1] * y
            w = whiteners[i, 2, 0] * x + whiteners[i, 2, 1] * y + whiteners[i, 2, 2] * z
            log_density[i] = log_peaks[i] - float32(0.5) * (u * u + v * v + w * w)
        own, total = log_density[chosen[record]], float32(0)
        for i in range(len(means)):
            total += exp(log_density[i] - own)
        probability[record] = float32(1) / total
    return probability
