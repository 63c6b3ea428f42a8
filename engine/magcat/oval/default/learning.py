"""From examples to one calibrated network: an ensemble over folds of time, then its copy."""

from typing import NamedTuple

import numpy as np

from magcat.oval.curves import CURVES, NARROWEST
from magcat.oval.default.climatology import Climatology
from magcat.oval.default.descent import BATCH, Plan, fit_copy, fit_observed
from magcat.oval.default.drivers import FIRST_DRIVER, GAP_KINDS, DriverScale, open_gaps
from magcat.oval.default.network import Network
from magcat.oval.default.questions import CELLS, LATER, NEXT_FRAME, RECONSTRUCTION, Posed, Question
from magcat.oval.frames import FOLDS

_GAP_SHARE = 0.12
_FEWEST_STEPS = 250
_MOST_COPYING_STEPS = 7000
_JITTER = 0.15
_PIECE = 2**14
_FEWEST_ROWS = 200


class Regimen(NamedTuple):
    """How one network is learnt. Chosen on held-out blocks of the training years."""

    epochs: float
    most_steps: int
    member_width: int
    learning_rate: float
    weight_decay: float
    dropout: float
    driver_noise: float
    other_noise: float
    """On every other input."""


REGIMENS = {
    RECONSTRUCTION: Regimen(
        6, 2200, 128, 4e-3, 0.7, dropout=0.25, driver_noise=0.08, other_noise=0
    ),
    NEXT_FRAME: Regimen(11, 6000, 64, 3e-3, 0.2, dropout=0, driver_noise=1.0, other_noise=0),
    LATER: Regimen(5, 5000, 64, 1.5e-3, 0.5, dropout=0.2, driver_noise=0.8, other_noise=0.1),
}


class Learnt(NamedTuple):
    network: Network
    members: list[Network]
    """For each fold, the network that never saw it."""


def learn(
    name: str,
    question: Question,
    observed: np.ndarray,
    fold: np.ndarray,
    scale: DriverScale,
    climatology: Climatology,
    width: int,
    rng: np.random.Generator,
) -> Learnt:
    """Teach the network `name` the `observed` (row, boundary, MLT) of its rows of `question`."""
    rows, basis = question.rows[name], climatology.basis
    posed, fold = _pose(question, rows), fold[rows]
    open_gaps(posed.inputs, question.needs, scale, _GAP_SHARE, rng)
    targets = observed[rows] - climatology.mean
    if posed.base is not None:
        targets -= posed.base @ basis

    regimen = REGIMENS[name]
    noise = np.full(posed.inputs.shape[1], regimen.other_noise, np.float32)
    drivers = slice(FIRST_DRIVER, FIRST_DRIVER + question.needs.shape[1])
    noise[drivers] = regimen.driver_noise
    steps = int(np.clip(regimen.epochs * len(rows) / BATCH, _FEWEST_STEPS, regimen.most_steps))
    plan = Plan(
        regimen.member_width,
        steps,
        regimen.learning_rate,
        regimen.weight_decay,
        regimen.dropout,
        noise,
    )
    members = [
        fit_observed(posed.inputs, targets, np.flatnonzero(fold != held), basis, plan, rng)
        for held in range(FOLDS)
    ]
    unseen = np.empty((len(rows), len(CURVES), len(basis)), np.float32)
    for held, member in enumerate(members):
        unseen[fold == held] = member.terms(posed.inputs[fold == held])
    stretch = calibrate(unseen @ basis, targets, posed.cell)

    # The copy is taught beside the examples, where it will be used, rather than on them.
    jitter = rng.standard_normal((len(rows), question.needs.shape[1]), np.float32)
    posed.inputs[:, drivers] += _JITTER * jitter
    terms = np.mean([member.terms(posed.inputs) for member in members], axis=0).copy(order="C")
    copying = Plan(
        width, min(2 * steps, _MOST_COPYING_STEPS), 4e-3, 0.01, dropout=0, noise=0 * noise
    )
    copy = fit_copy(posed.inputs, terms, copying, rng)
    return Learnt(
        copy._replace(stretch=stretch), [member._replace(stretch=stretch) for member in members]
    )


def calibrate(curves: np.ndarray, targets: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """For each cell and side of a band, the stretch that leaves 5 % of the `targets` beyond it.

    `curves` (row, curve, MLT) are answers to rows never trained on. A cell with few rows takes the
    factors of its kind of gap, or else those of all rows.
    """
    error = targets - curves[:, :2]
    excess = np.concatenate([-error, error], axis=1) / np.maximum(curves[:, 2:], NARROWEST)
    stretch = np.ones((CELLS, len(CURVES)), np.float32)
    seen = np.isfinite(targets).any(axis=2)
    for each in range(CELLS):
        pools = (cell == each, cell % GAP_KINDS == each % GAP_KINDS, cell >= 0)
        rows = next((p for p in pools if seen[p].sum(axis=0).min() >= _FEWEST_ROWS), pools[-1])
        stretch[each, 2:] = np.nanquantile(excess[rows], 0.95, axis=(0, 2))
    return stretch


def _pose(question: Question, rows: np.ndarray) -> Posed:
    """In pieces, since posing takes several times the memory of its result."""
    pieces = [question.pose(rows[first : first + _PIECE]) for first in range(0, len(rows), _PIECE)]
    inputs, bases, age_bins = zip(*pieces, strict=True)
    if bases[0] is None:
        return Posed(np.concatenate(inputs), None, 0)
    return Posed(np.concatenate(inputs), np.concatenate(bases), np.concatenate(age_bins))
