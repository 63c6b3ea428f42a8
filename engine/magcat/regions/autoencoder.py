"""Train the autoencoder: one ReLU layer down to the codes, one sigmoid layer back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.optim.adadelta import adadelta
from torch.optim.adam import adam

from magcat import devices
from magcat.regions.scaling import Arrays, to_unit_range, working_range
from magcat.regions.settings import CODES, Method
from magcat.regions.subsets import thinned

BATCH = 256
_PLAIN = {"weight_decay": 0, "maximize": False}
_ADAM: dict[str, Any] = {"lr": 3e-3, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8, **_PLAIN}
_ADADELTA: dict[str, Any] = {"lr": 1.0, "rho": 0.95, "eps": 1e-7, "foreach": False, **_PLAIN}
"""The defaults that Keras had in 2020."""
# Counted in steps rather than epochs, so that a small sample is fitted as well as a large one.
STEPS_PER_CHECK = 200
MOST_CHECKS = 30
PATIENCE = 3
LEAST_GAIN = 0.01
"""The share of the held-out loss that a check must remove to count as progress."""
_WATCHED_TRAINING, _WATCHED_VALIDATION = 5_000, 10_000
"""The most records on which each loss is measured."""
_AVERAGED = 200_000

Losses = dict[str, list[float]]


def train_autoencoder(
    log_flux: np.ndarray,
    held_out: np.ndarray,
    scaling: Arrays,
    method: Method,
    seed: int,
    progress: Callable[[float], None],
) -> tuple[dict[str, np.ndarray], Losses]:
    """Fit the records that are not held out. Returns the weights, and the losses at each check.

    The weights take in the scaling. For x in the `working_range` from low to high,
    codes = relu(x @ encoder + encoder_bias), and the reconstruction is
    low + (high - low) * sigmoid(codes @ decoder + decoder_bias).
    """
    records = _Records(log_flux, held_out, scaling)
    with _small_network():
        generator = torch.Generator().manual_seed(seed)
        mean = records.scaled(thinned(records.training, _AVERAGED)).mean(0)
        network = _Network(mean, method.centre, generator)
        losses = _descend(network, records, method, generator, progress)
    weights = {name: value.cpu().numpy().astype(float) for name, value in network.weights.items()}
    low, high = working_range(scaling).tolist()
    centre = low + (high - low) * network.centre.cpu().numpy().astype(float)
    weights["encoder"] /= high - low
    weights["encoder_bias"] -= centre @ weights["encoder"]
    return {name: value.astype(np.float32) for name, value in weights.items()}, losses


class _Records:
    """Scales the sample a batch at a time, since it may be too large to copy."""

    def __init__(self, log_flux: np.ndarray, held_out: np.ndarray, scaling: Arrays) -> None:
        self._log_flux, self._scaling = log_flux, scaling
        self._device = devices.accelerator() or "cpu"
        self.training, self.validation = np.flatnonzero(~held_out), np.flatnonzero(held_out)

    def scaled(self, rows: np.ndarray) -> torch.Tensor:
        values = to_unit_range(self._log_flux[rows], self._scaling)
        return torch.as_tensor(values, device=self._device).clamp_(0, 1)

    def batches(self, used: int, generator: torch.Generator) -> Iterator[torch.Tensor]:
        """Epoch after epoch, each of so many records in a new order."""
        while True:
            order = self.training[torch.randperm(len(self.training), generator=generator).numpy()]
            for start in range(0, used, BATCH):
                yield self.scaled(order[start : start + BATCH])


class _Network:
    """The weights are views of one vector, and the gradients are written out by hand.

    In so small a network, autograd and an update for each layer cost more than the arithmetic.
    """

    def __init__(self, mean: torch.Tensor, centred: bool, generator: torch.Generator) -> None:
        def random(*shape: int) -> torch.Tensor:
            return torch.nn.init.xavier_uniform_(torch.empty(shape), generator=generator)

        # When centred, every code starts switched on, and the output starts at the mean record.
        # Otherwise the biases start at zero, as in Keras.
        start = {
            "encoder": random(len(mean), CODES),
            "encoder_bias": torch.full((CODES,), 0.1 * centred),
            "decoder": random(CODES, len(mean)),
            "decoder_bias": torch.logit(mean, eps=1e-3) * centred,
        }

        def views(vector: torch.Tensor) -> dict[str, torch.Tensor]:
            parts = zip(start, vector.split([each.numel() for each in start.values()]), strict=True)
            return {name: part.view_as(start[name]) for name, part in parts}

        self.centre = mean * centred
        self.vector = torch.cat([each.ravel().to(mean.device) for each in start.values()])
        self._gradient = torch.empty_like(self.vector)
        self.weights, self._slopes = views(self.vector), views(self._gradient)

    def loss(self, scaled: torch.Tensor) -> float:
        return float(cross_entropy(self._run(scaled - self.centre)[1], scaled))

    def gradient(self, scaled: torch.Tensor, terms: int) -> torch.Tensor:
        """That of the summed cross-entropy over `terms`, laid out as `vector` is."""
        inputs = scaled - self.centre
        codes, logits = self._run(inputs)
        at_logits = logits.sigmoid_().sub_(scaled).div_(terms)
        at_codes = torch.mm(at_logits, self.weights["decoder"].T).mul_(codes.sign())
        for layer, before, after in (("encoder", inputs, at_codes), ("decoder", codes, at_logits)):
            torch.mm(before.T, after, out=self._slopes[layer])
            torch.sum(after, 0, out=self._slopes[f"{layer}_bias"])
        return self._gradient

    def _run(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        weights = self.weights
        codes = torch.addmm(weights["encoder_bias"], inputs, weights["encoder"]).relu_()
        return codes, torch.addmm(weights["decoder_bias"], codes, weights["decoder"])


def _descend(
    network: _Network,
    records: _Records,
    method: Method,
    generator: torch.Generator,
    progress: Callable[[float], None],
) -> Losses:
    """Train for so many epochs; or until the held-out loss levels off, and keep the best."""
    used = len(records.training)
    if method.epochs == "auto":
        used = used // BATCH * BATCH or used
    epoch = -(-used // BATCH)
    checks, steps = (
        (MOST_CHECKS, STEPS_PER_CHECK) if method.epochs == "auto" else (method.epochs, epoch)
    )
    batches, learn = records.batches(used, generator), _learner(network, method)
    seen = records.scaled(thinned(records.training, _WATCHED_TRAINING))
    unseen = records.scaled(thinned(records.validation, _WATCHED_VALIDATION))
    # Cross-entropy cannot fall below the data's own entropy, so progress is measured above that.
    entropy = float(cross_entropy(torch.logit(unseen, eps=1e-7), unseen))
    losses: Losses = {"epoch": [], "training": [], "validation": []}
    kept = network.vector
    for check in range(1, checks + 1):
        for batch in islice(batches, steps):
            learn(batch)
        losses["epoch"].append(check * steps / epoch)
        losses["training"].append(network.loss(seen))
        losses["validation"].append(network.loss(unseen))
        progress(1 / checks)
        if method.epochs != "auto":
            continue
        excess = [loss - entropy for loss in losses["validation"]]
        if excess[-1] == min(excess):
            kept = network.vector.clone()
        if min(excess[-PATIENCE:]) > (1 - LEAST_GAIN) * min(excess[:-PATIENCE], default=np.inf):
            progress(1 - check / checks)
            break
    network.vector.copy_(kept)
    return losses


def _learner(network: _Network, method: Method) -> Callable[[torch.Tensor], None]:
    """Uses torch's optimisers as functions, since their classes take seconds to load a compiler."""
    vector, steps = [network.vector], [network.vector.new_zeros(())]
    first, second = ([torch.zeros_like(network.vector)] for _ in range(2))

    def learn(batch: torch.Tensor) -> None:
        if method.optimiser == "adam":
            gradient = [network.gradient(batch, len(batch))]
            adam(vector, gradient, first, second, [], steps, fused=True, amsgrad=False, **_ADAM)
        else:
            # Adadelta's steps hang on the scale of the loss: in Keras, the mean of all values.
            gradient = [network.gradient(batch, batch.numel())]
            adadelta(vector, gradient, first, second, steps, **_ADADELTA)

    return learn


@contextmanager
def _small_network() -> Iterator[None]:
    """One thread, so that the weights do not hang on the number of cores, and no denormals.

    The running averages of a dead code decay into those, on which arithmetic is very slow.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
