"""Fit the PCA of a large sample over the cluster, with dask-ml."""

from collections.abc import Iterable

import numpy as np
lazy import dask
lazy import dask.array as da
lazy from dask_ml.decomposition import PCA
lazy from distributed import KilledWorker
lazy from distributed.client import FutureCancelledError

from magcat.errors import MagcatError
from magcat.regions.embedding import Components, PcaFitter
from magcat.regions.settings import COMPONENTS
from magcat.runtime.cluster import workforce

MOST_IN_MEMORY = 200_000


def pca_for(records: int) -> PcaFitter | None:
    """The choice hangs on the sample alone, so that the model is the same for any workers."""
    return pca_on_cluster if records > MOST_IN_MEMORY else None


def pca_on_cluster(blocks: Iterable[np.ndarray]) -> Components:
    """Workers condense each block as it is made, and dask-ml takes the exact PCA of the results.

    It cannot be given the records themselves: to learn their shape, it gathers them on one worker.
    """
    with workforce() as force:
        client = force.client(seconds=float("inf"))
        assert client is not None
        client.wait_for_workers(1)
        in_flight = 2 * len(client.nthreads())
        parts, counts, means = [], [], []
        try:
            for block in blocks:
                parts.append(client.submit(_condense, client.scatter(block, hash=False)))
                counts.append(len(block))
                means.append(block.mean(axis=0, dtype=float))
                if len(parts) > in_flight:
                    parts[-in_flight - 1].exception()  # waits, so that blocks do not pile up
            mean = np.average(means, axis=0, weights=counts)
            between = _mirrored(np.sqrt(counts)[:, None] * (np.array(means) - mean))
            shape = 2 * len(mean), len(mean)
            within = [da.from_delayed(part, shape, between.dtype) for part in parts]
            matrix = da.concatenate([*within, da.from_array(between, chunks=-1)])
            with dask.config.set(scheduler=client):
                pca = PCA(COMPONENTS, svd_solver="tsqr").fit(matrix)
        except (KilledWorker, FutureCancelledError) as error:
            raise MagcatError("a worker died during the PCA; train again") from error
    return Components(mean, pca.components_, pca.explained_variance_ratio_)


def _condense(block: np.ndarray) -> np.ndarray:
    """A few rows, with twice the block's scatter about its own mean."""
    centred = block - block.mean(axis=0, dtype=float)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    return _mirrored((axes * np.sqrt(variances.clip(0))).T)


def _mirrored(rows: np.ndarray) -> np.ndarray:
    """With a mean of zero, so that the PCA's centring changes nothing."""
    return np.concatenate([rows, -rows], dtype=np.float32)
