"""Train a network with torch: on observed boundaries, or to copy an ensemble."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from math import cos, pi
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import hardswish
from torch.optim.adamw import adamw

from magcat import devices
from magcat.oval.curves import CURVES
from magcat.oval.default.network import Network
from magcat.oval.default.questions import CELLS

BATCH = 256
_BAND_WEIGHT = 0.5
_NOISE_ROWS = 8192
_ADAMW: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "fused": True}
_ADAMW |= {"amsgrad": False, "max_exp_avg_sqs": [], "maximize": False}

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


class Plan(NamedTuple):
    width: int
    steps: int
    learning_rate: float
    weight_decay: float
    dropout: float
    noise: np.ndarray
    """The standard deviation of the noise added to each input, against learning hours by heart."""


def fit_observed(
    inputs: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    basis: np.ndarray,
    plan: Plan,
    rng: np.random.Generator,
) -> Network:
    """Fit the median, 5th and 95th percentile of `targets` (row, boundary, MLT), skipping NaN."""
    to_mlt = _tensor(basis)
    quantile = _tensor([0.05, 0.95])[:, None, None]
    side = _tensor([-1.0, 1.0])[:, None, None]
    observed = _tensor(targets)

    def loss(terms: torch.Tensor, batch: torch.Tensor) -> torch.Tensor:
        curves = terms.view(BATCH, 3, 2, -1) @ to_mlt
        target = observed.index_select(0, batch)
        present = target.isfinite()
        error = target.nan_to_num() - curves[:, 0]
        # Detached, so that the band follows the boundary and never pulls on it.
        beyond = error.detach()[:, None] - side * curves[:, 1:]
        pinball = (beyond * (quantile - (beyond < 0).float())).sum(dim=1)
        return ((error.abs() + _BAND_WEIGHT * pinball) * present).mean()

    start = np.zeros((len(CURVES), len(basis)), np.float32)
    start[2:, 0] = np.nanquantile(np.abs(targets[rng.choice(rows, 4096)]), 0.9)
    return _descend(inputs, rows, loss, start.ravel(), plan, rng)


def fit_copy(
    inputs: np.ndarray, terms: np.ndarray, plan: Plan, rng: np.random.Generator
) -> Network:
    """Fit one network to an ensemble's mean `terms`, so that it costs one network to run."""
    wanted = _tensor(terms.reshape(len(terms), -1))

    def loss(given: torch.Tensor, batch: torch.Tensor) -> torch.Tensor:
        return (given - wanted.index_select(0, batch)).square().mean()

    return _descend(
        inputs, np.arange(len(inputs)), loss, wanted.mean(dim=0).cpu().numpy(), plan, rng
    )


def _descend(
    inputs: np.ndarray,
    rows: np.ndarray,
    loss: Loss,
    start: np.ndarray,
    plan: Plan,
    rng: np.random.Generator,
) -> Network:
    def parameter(values: np.ndarray) -> torch.Tensor:
        return _tensor(np.array(values, np.float32)).requires_grad_()

    sizes = [inputs.shape[1], plan.width, plan.width, len(start)]
    weights = [
        parameter(rng.uniform(-1, 1, (fan_in, fan_out)) / np.sqrt(fan_in))
        for fan_in, fan_out in pairwise(sizes)
    ]
    biases = [parameter(bias) for bias in (np.zeros(plan.width), np.zeros(plan.width), start)]
    optimisers = _adamw(weights, plan.weight_decay), _adamw(biases, 0)
    # Drawn once and reused, since drawing them would take longer than the step itself.
    kept = _tensor(rng.random((_NOISE_ROWS, plan.width)) >= plan.dropout) / (1 - plan.dropout)
    noise = _tensor(rng.standard_normal((_NOISE_ROWS, sizes[0]), np.float32) * plan.noise)
    table = _tensor(inputs)
    for step, first in enumerate(rng.integers(_NOISE_ROWS - BATCH, size=plan.steps)):
        batch = _tensor(rows[rng.integers(len(rows), size=BATCH)])
        drawn = slice(first, first + BATCH)
        hidden = table.index_select(0, batch) + noise[drawn]
        hidden = hardswish(torch.addmm(biases[0], hidden, weights[0])) * kept[drawn]
        hidden = hardswish(torch.addmm(biases[1], hidden, weights[1]))
        error = loss(torch.addmm(biases[2], hidden, weights[2]), batch)
        gradients, rate = torch.autograd.grad(error, weights + biases), _one_cycle(step, plan)
        with torch.no_grad():
            for optimise, own in zip(optimisers, (gradients[:3], gradients[3:]), strict=True):
                optimise(grads=list(own), lr=rate)
    w1, w2, w3, b1, b2, b3 = (tensor.detach().cpu().numpy() for tensor in (*weights, *biases))
    return Network(w1, b1, w2 / 6, b2, w3 / 6, b3, np.ones((CELLS, len(CURVES)), np.float32))


def _adamw(parameters: list[torch.Tensor], weight_decay: float) -> Callable[..., None]:
    """As a function, since torch's optimiser classes take seconds to load a compiler."""
    return partial(
        adamw,
        parameters,
        exp_avgs=[torch.zeros_like(each) for each in parameters],
        exp_avg_sqs=[torch.zeros_like(each) for each in parameters],
        state_steps=[_tensor(0.0) for _ in parameters],
        weight_decay=weight_decay,
        **_ADAMW,
    )


def _one_cycle(step: int, plan: Plan) -> float:
    """The learning rate: up a half cosine for a tenth of the steps, then down another."""
    peak, first = 0.1 * plan.steps - 1, plan.learning_rate / 25
    if step <= peak:
        start, end, share = first, plan.learning_rate, step / peak
    else:
        start, end, share = plan.learning_rate, first / 1e4, (step - peak) / (plan.steps - 1 - peak)
    return end + (start - end) / 2 * (cos(pi * share) + 1)


def _tensor(values: Any) -> torch.Tensor:
    return torch.as_tensor(values, device=devices.accelerator() or "cpu")
