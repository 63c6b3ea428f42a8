"""Run the trained autoencoder and the PCA, a tile of records at a time."""

from collections.abc import Iterator
from typing import get_args

import numpy as np
from numpy import float32

from magcat import devices
from magcat.regions.embedding import project, restore
from magcat.regions.matrix_product import ROWS, multiply, padded
from magcat.regions.scaling import Arrays, to_log_flux, to_working, working_range
from magcat.regions.settings import CODES, COMPONENTS, PcaOf
from magcat.regions.subsets import blocks
from magcat.regions.vector_math import exp, summing_kernel

TILE = 43 * ROWS
"""Records that pass through every stage together, while they are in cache. Eight hold a chunk."""
PCA_INPUTS = get_args(PcaOf)
"""A model's `pca_of` array holds an index into these."""


def tiles(records: int) -> Iterator[tuple[slice, int]]:
    for start in range(0, records, TILE):
        yield slice(start, start + TILE), min(TILE, records - start)


class Tile:
    """Work space for one thread: put log flux in `records`, call `run` and `embed`, read the rest.

    `codes`, `reconstruction` and `features` may have spare columns at the end.
    """

    def __init__(self, model: Arrays, width: int) -> None:
        self._model, self._pca_of = model, PCA_INPUTS[model["pca_of"][0]]
        self.records = np.zeros((TILE, width), float32)
        self.error = np.empty(TILE, float32)
        """Root mean square of the reconstruction less the record."""
        if self._pca_of == "flux":
            self.features, self.reconstruction = self.records, np.empty_like(self.records)
            return
        self._encoder, self._decoder = padded(model["encoder"]), padded(model["decoder"])
        self._device = devices.accelerator()
        self._limits = working_range(model)
        self.codes = np.empty((TILE, self._encoder.shape[1]), float32)
        self.reconstruction = np.empty((TILE, self._decoder.shape[1]), float32)
        self.features = self.codes if self._pca_of == "codes" else self.reconstruction

    def run(self) -> None:
        model = self._model
        to_working(self.records, model)
        if self._pca_of == "flux":
            return
        self._multiply(self.records, self._encoder, self.codes)
        _rectify(self.codes, model["encoder_bias"])
        self._multiply(self.codes, self._decoder, self.reconstruction)
        _squash(self.reconstruction, model["decoder_bias"], self._limits, self.records, self.error)

    def _multiply(self, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
        if self._device:
            out[:] = devices.product(left[:, : len(right)], right, self._device)
        else:
            multiply(left, right, out)

    def embed(self, out: np.ndarray) -> None:
        """With no autoencoder, the components themselves give the reconstruction."""
        mean, axes = self._model["pca_mean"], self._model["pca_axes"]
        project(self.features, mean, axes, out)
        if self._pca_of == "flux":
            restore(out, mean, axes, self.records, self.reconstruction, self.error)


def feature_blocks(log_flux: np.ndarray, model: Arrays) -> Iterator[np.ndarray]:
    """What the PCA is to reduce, a block of records at a time."""
    width = CODES if PCA_INPUTS[model["pca_of"][0]] == "codes" else log_flux.shape[1]
    for block in blocks(len(log_flux)):
        features = np.empty((len(log_flux[block]), width), float32)
        for tile, rows, count in _run_tiles(log_flux[block], model):
            features[rows] = tile.features[:count, :width]
        yield features


def embed(log_flux: np.ndarray, model: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """Every record's place in the embedding, and its error."""
    points, error = np.empty((len(log_flux), COMPONENTS), float32), np.empty(len(log_flux), float32)
    for tile, rows, count in _run_tiles(log_flux, model):
        tile.embed(points[rows])
        error[rows] = tile.error[:count]
    return points, error


def reconstruct(log_flux: np.ndarray, model: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """Every record's reconstruction, as log flux whatever the scaling, and its error."""
    rebuilt, error = np.empty(log_flux.shape, float32), np.empty(len(log_flux), float32)
    for tile, rows, count in _run_tiles(log_flux, model):
        tile.embed(np.empty((count, COMPONENTS), float32))
        rebuilt[rows] = to_log_flux(tile.reconstruction[:count, : log_flux.shape[1]], model)
        error[rows] = tile.error[:count]
    return rebuilt, error


def _run_tiles(log_flux: np.ndarray, model: Arrays) -> Iterator[tuple[Tile, slice, int]]:
    tile = Tile(model, log_flux.shape[1])
    for rows, count in tiles(len(log_flux)):
        tile.records[:count] = log_flux[rows]
        tile.run()
        yield tile, rows, count


@summing_kernel
def _rectify(codes: np.ndarray, bias: np.ndarray) -> None:
    for record in range(len(codes)):
        for i in range(len(bias)):
            value = codes[record, i] + bias[i]
            codes[record, i] = value if value > 0 else float32(0)


@summing_kernel
def _squash(
    logits: np.ndarray,
    bias: np.ndarray,
    limits: np.ndarray,
    inputs: np.ndarray,
    error: np.ndarray,
) -> None:
    """Turn logits into the reconstruction in place, and measure it against the inputs."""
    low, span = limits[0], limits[1] - limits[0]
    for record in range(len(logits)):
        total = float32(0)
        for i in range(len(bias)):
            value = low + span / (float32(1) + exp(-logits[record, i] - bias[i]))
            logits[record, i] = value
            total += (value - inputs[record, i]) ** 2
        error[record] = np.sqrt(total / float32(len(bias)))
