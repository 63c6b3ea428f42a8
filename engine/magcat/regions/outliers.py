"""Tell records unlike the training data: badly reconstructed, or far from all of it."""

from collections.abc import Mapping

import numpy as np
from numpy import float32
lazy from scipy.spatial import KDTree

from magcat.regions.settings import Method
from magcat.regions.vector_math import kernel

HELD_OUT_QUANTILE = 0.99
"""No higher, since the top of a few held-out stretches hangs on which ones were drawn."""
_CELLS = 96
"""Along the longest side of the map of familiar places."""


def fit_outliers(
    points: np.ndarray, error: np.ndarray, held_out: np.ndarray, bandwidth: float, method: Method
) -> dict[str, np.ndarray]:
    """The paper's limit on the error; or two limits, wide enough for the held-out records."""
    quantile = method.outlier_percentile / 100
    error_limit = np.quantile(error, quantile)
    if method.outliers == "error":
        return {"error_limit": np.array([error_limit], float32)}

    error_limit = max(error_limit, np.quantile(error[held_out], min(quantile, HELD_OUT_QUANTILE)))
    distances, _ = KDTree(points[~held_out]).query(points[held_out])
    # Within a bandwidth, mean shift itself takes two places for one.
    reach = max(float(np.quantile(distances, HELD_OUT_QUANTILE)), bandwidth)

    corner, far_corner = points.min(axis=0) - reach, points.max(axis=0) + reach
    width = (far_corner - corner).max() / _CELLS
    shape = np.ceil((far_corner - corner) / width).astype(int)
    centres = corner + (np.indices(shape).reshape(len(shape), -1).T + 0.5) * width
    tree = KDTree(points, compact_nodes=False, balanced_tree=False)
    nearest, _ = tree.query(centres, distance_upper_bound=reach)
    return {
        "error_limit": np.array([error_limit], float32),
        "distance_limit": np.array([reach], float32),
        "familiar": np.isfinite(nearest).reshape(shape).astype(np.uint8),
        "familiar_corner": corner.astype(float32),
        "familiar_cell": np.array([width], float32),
    }


def is_outlier(
    points: np.ndarray, error: np.ndarray, limits: Mapping[str, np.ndarray]
) -> np.ndarray:
    usual = error <= limits["error_limit"]
    if "familiar" in limits:
        usual &= _look_up(
            points, limits["familiar"], limits["familiar_corner"], limits["familiar_cell"][0]
        )
    return ~usual


@kernel
def _look_up(points: np.ndarray, cells: np.ndarray, corner: np.ndarray, width: float) -> np.ndarray:
    found = np.zeros(len(points), np.bool_)
    for record in range(len(points)):
        i = (points[record, 0] - corner[0]) / width
        j = (points[record, 1] - corner[1]) / width
        k = (points[record, 2] - corner[2]) / width
        if 0 <= i < cells.shape[0] and 0 <= j < cells.shape[1] and 0 <= k < cells.shape[2]:
            found[record] = cells[int(i), int(j), int(k)] != 0
    return found
