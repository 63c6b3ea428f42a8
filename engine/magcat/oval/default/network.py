"""A trained network without torch, run on tiles of rows that stay in cache."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from magcat import devices
from magcat.oval.curves import CURVES, MLTS
from magcat.oval.default.climatology import Climatology
from magcat.oval.default.drivers import Ramps, gap_kind
from magcat.oval.default.questions import Question, Reconstruction
from magcat.oval.kernels import expand, first_layer, later_layers, padded, put_in_order
from magcat.oval.status import Status

TILE = 4096


class Network(NamedTuple):
    """Two hidden layers that give Fourier terms of each boundary and of its band's two widths."""

    weights1: np.ndarray
    bias1: np.ndarray
    weights2: np.ndarray
    bias2: np.ndarray
    weights3: np.ndarray
    bias3: np.ndarray
    stretch: np.ndarray
    """The calibration: a factor for each cell and curve, 1 for the boundaries themselves."""

    def terms(self, inputs: np.ndarray) -> np.ndarray:
        """(row, curve, term), with the widths not yet calibrated."""
        sums = first_layer(inputs, padded(self.weights1, self.bias1))
        return self._terms(sums, sums, np.arange(len(inputs)), np.zeros(len(inputs), np.float32))

    def terms_along(self, ramps: Ramps) -> np.ndarray:
        """As `terms`. The first layer is linear, so it need only be run on each line's ends."""
        layer = padded(self.weights1, self.bias1)
        starts, ends = first_layer(ramps.starts, layer), first_layer(ramps.ends, layer)
        return self._terms(starts, ends, ramps.line, ramps.share)

    def calibrated_terms(self, question: Question, rows: np.ndarray) -> np.ndarray:
        """(curve, term, row): departures from the climatology, then the band's two widths."""
        if isinstance(question, Reconstruction):
            ramps = question.ramps(rows)
            terms, base, cell = self.terms_along(ramps), None, gap_kind(ramps.starts)[ramps.line]
        else:
            posed = question.pose(rows)
            terms, base, cell = self.terms(posed.inputs), posed.base, posed.cell
        terms = terms.transpose(1, 2, 0)
        terms *= self.stretch.T.take(cell, axis=1)[:, None]
        if base is not None:
            terms[:2] += base.transpose(1, 2, 0)
        return terms

    def _terms(
        self, starts: np.ndarray, ends: np.ndarray, line: np.ndarray, share: np.ndarray
    ) -> np.ndarray:
        second, third = padded(self.weights2, self.bias2), padded(self.weights3, self.bias3)
        if device := devices.accelerator():
            sums = starts[:, line] + share * (ends - starts)[:, line]
            for layer in (second, third):
                hidden = sums * np.clip(sums + 3, 0, 6)  # as in `later_layers`
                sums = devices.product(layer[:-1].T, hidden, device) + layer[-1, :, None]
            terms = sums[: len(self.bias3)]
        else:
            terms = np.empty((len(self.bias3), len(line)), np.float32)
            later_layers(starts, ends, line.astype(np.uint32), share, second, third, terms)
        return terms.reshape(len(CURVES), -1, len(line)).transpose(2, 0, 1)


def answer(
    question: Question, networks: Mapping[str, Network], climatology: Climatology
) -> np.ndarray:
    """`CURVES` in degrees as (curve, time, MLT); NaN at times that cannot be answered."""
    curves = np.empty((len(CURVES), len(question.time), MLTS), np.float32)
    curves[:, question.status > Status.PARTIAL_OMNI] = np.nan
    for name, rows in question.rows.items():
        for first in range(0, len(rows), TILE):
            some = rows[first : first + TILE]
            terms = networks[name].calibrated_terms(question, some)
            expand(terms, climatology.basis, climatology.mean, some, curves)
    put_in_order(curves)
    return curves
