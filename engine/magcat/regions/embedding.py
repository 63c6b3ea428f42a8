"""Reduce records to three principal components.

The paper reduces the codes. They differ from seed to seed by more than a rotation and what they
reconstruct does not, so the default reduces that.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy import float32

from magcat.regions.vector_math import summing_kernel


class Components(NamedTuple):
    mean: np.ndarray
    axes: np.ndarray
    explained: np.ndarray
    """Each axis's share of the variance."""

    def arrays(self) -> dict[str, np.ndarray]:
        """Each axis points the way of its largest entry, whichever solver found it."""
        largest = np.take_along_axis(self.axes, np.abs(self.axes).argmax(axis=1)[:, None], axis=1)
        return {
            "pca_mean": self.mean.astype(float32),
            "pca_axes": np.ascontiguousarray(self.axes * np.sign(largest), float32),
        }


PcaFitter = Callable[[Iterable[np.ndarray]], Components]
"""Finds the components of a matrix that is given as blocks of rows."""


@summing_kernel
def project(
    features: np.ndarray, mean: np.ndarray, axes: np.ndarray, embedding: np.ndarray
) -> None:
    for record in range(len(embedding)):
        x = y = z = float32(0)
        for i in range(len(mean)):
            centred = features[record, i] - mean[i]
            x += centred * axes[0, i]
            y += centred * axes[1, i]
            z += centred * axes[2, i]
        embedding[record, 0], embedding[record, 1], embedding[record, 2] = x, y, z


@summing_kernel
def restore(
    embedding: np.ndarray,
    mean: np.ndarray,
    axes: np.ndarray,
    features: np.ndarray,
    restored: np.ndarray,
    error: np.ndarray,
) -> None:
    """Rebuild features from their components, and measure the RMS of what is lost."""
    for record in range(len(embedding)):
        x, y, z = embedding[record, 0], embedding[record, 1], embedding[record, 2]
        total = float32(0)
        for i in range(len(mean)):
            value = mean[i] + x * axes[0, i] + y * axes[1, i] + z * axes[2, i]
            restored[record, i] = value
            total += (value - features[record, i]) ** 2
        error[record] = np.sqrt(total / float32(len(mean)))
