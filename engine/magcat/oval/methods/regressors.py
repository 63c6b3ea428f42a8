"""From OMNI parameters, and perhaps the previous boundary after them, to a frame's 48 points."""

from copy import copy
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from magcat.oval.curves import MLTS
from magcat.oval.frames import mean_of
from magcat.oval.methods import rbf
from magcat.oval.methods.least_squares import NestedFits, Sums, same_gaps
from magcat.oval.methods.previous import POINTS, fill_round
from magcat.oval.methods.rbm import train_rbm

HIDDEN, SPREAD = 32, 4.0
_MOST_DEVIATIONS = 5
_RUNS, _HELD_EVERY = 16, 4


def point_weights(scored: np.ndarray) -> np.ndarray:
    """Weights (row, boundary, MLT) that make a sum of errors the paper's MAE (its Eq. 5).

    Each MLT counts alike, however often it was seen.
    """
    scored = scored.reshape(len(scored), 2, MLTS)
    counts = scored.sum(axis=0)
    return scored / np.maximum(counts * (counts > 0).sum(axis=1, keepdims=True), 1)


def mae(predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Of the poleward and the equatorward boundary, over the points that both have."""
    error = np.abs(predicted - observed).reshape(len(observed), 2, MLTS)
    weights = point_weights(np.isfinite(error))
    return np.where(weights.any(axis=(0, 2)), np.nansum(error * weights, axis=(0, 2)), np.nan)


class Regressor(RegressorMixin, BaseEstimator):
    """The mean of each point, and the base of the others. `y` may have NaN, but `X` may not.

    All that predicting needs is in `arrays_`.
    """

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        spread = X.std(axis=0)
        self.arrays_ = {
            "centre": X.mean(axis=0),
            "spread": np.where(spread > 1e-6, spread, np.inf),
            "mean": mean_of(y),
        }
        self.arrays_ |= self._learn(self._scaled(X), y - self.arrays_["mean"])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.arrays_["mean"] + self._departures(self._scaled(X))

    def score(self, X: np.ndarray, y: np.ndarray) -> float:
        """Minus the mean absolute error in degrees, so that higher is better."""
        return -float(mae(self.predict(X), y).mean())

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return (X - self.arrays_["centre"]) / self.arrays_["spread"]

    def _learn(self, inputs: np.ndarray, departures: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    def _departures(self, inputs: np.ndarray) -> np.ndarray:
        return np.zeros((len(inputs), POINTS))


class Persistence(Regressor):
    """The previous boundary again."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(self.arrays_["mean"]), np.nan, X[:, -POINTS:])


class MultipleRegression(Regressor):
    """A linear fit for each point."""

    def _learn(self, inputs: np.ndarray, departures: np.ndarray) -> dict[str, np.ndarray]:
        design = np.column_stack([np.ones(len(inputs)), inputs])
        fits = NestedFits(Sums(design, departures, same_gaps(departures)))
        return {"weights": fits.weights(design.shape[1])}

    def _departures(self, inputs: np.ndarray) -> np.ndarray:
        return self.arrays_["weights"][0] + inputs @ self.arrays_["weights"][1:]


class _Network(Regressor):
    def _scaled(self, X: np.ndarray) -> np.ndarray:
        # Beta and the Mach number have tails long enough to drown every other input.
        return super()._scaled(X).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


class BackPropagation(_Network):
    """One hidden layer of `hidden` tanh units, fitted to the squared error by Adam."""

    _BATCH, _EPOCHS, _STEPS, _RATE, _DECAY = 128, 20, (1000, 2000), 1e-2, 0.1

    def __init__(self, hidden: int = HIDDEN, random_state: int = 0) -> None:
        self.hidden = hidden
        self.random_state = random_state

    def _learn(self, inputs: np.ndarray, departures: np.ndarray) -> dict[str, np.ndarray]:
        rng, width = np.random.default_rng(self.random_state), inputs.shape[1]
        net = {
            "weights1": rng.standard_normal((width, self.hidden)) / np.sqrt(4 * width),
            "bias1": np.zeros(self.hidden),
            "weights2": np.zeros((self.hidden, POINTS)),
            "bias2": np.zeros(POINTS),
        }
        moments = {name: np.zeros((2, *array.shape)) for name, array in net.items()}
        seen, targets = np.isfinite(departures), np.nan_to_num(departures)
        steps = int(np.clip(self._EPOCHS * len(inputs) / self._BATCH, *self._STEPS))
        for step, rows in enumerate(rng.integers(len(inputs), size=(steps, self._BATCH)), 1):
            hidden = np.tanh(inputs[rows] @ net["weights1"] + net["bias1"])
            error = (hidden @ net["weights2"] + net["bias2"] - targets[rows]) * seen[rows]
            back = error @ net["weights2"].T * (1 - hidden**2)
            gradients = inputs[rows].T @ back, back.sum(0), hidden.T @ error, error.sum(0)
            rate = self._RATE * (1 - step / steps)
            unbiased = np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
            for name, gradient in zip(net, gradients, strict=True):
                mean, square = moments[name]
                mean += 0.1 * (gradient - mean)
                square += 0.001 * (gradient**2 - square)
                change = unbiased * mean / (np.sqrt(square) + 1e-8)
                net[name] -= rate * (change + self._DECAY * net[name])
        return net

    def _departures(self, inputs: np.ndarray) -> np.ndarray:
        net = self.arrays_
        return np.tanh(inputs @ net["weights1"] + net["bias1"]) @ net["weights2"] + net["bias2"]


class RbmRbf(_Network):
    """The model of Han et al. (2020): two RBM layers, then a radial basis network.

    Parameters
    ----------
    hidden
        Units in each RBM layer.
    error_goal
        The network grows until its mean squared error in training, in square degrees, is this low.
        By default it grows while that helps on runs of rows held out, so give rows in time order.
    spread
        The width of the Gaussians, as a multiple of the RMS radius of the RBM's outputs.
    """

    def __init__(
        self,
        hidden: int = HIDDEN,
        error_goal: float | None = None,
        spread: float = SPREAD,
        random_state: int = 0,
    ) -> None:
        self.hidden = hidden
        self.error_goal = error_goal
        self.spread = spread
        self.random_state = random_state

    def at_goal(self, error_goal: float) -> Self:
        """The fitted network as it was, or would be, on reaching another goal."""
        other = copy(self)
        other.arrays_ = self.arrays_ | self._first(self._size_for(error_goal))
        return other

    def _learn(self, inputs: np.ndarray, departures: np.ndarray) -> dict[str, np.ndarray]:
        rng = np.random.default_rng(self.random_state)
        encoder = self._encoder(inputs, rng)
        codes = inputs @ encoder
        held = np.arange(len(codes)) * _RUNS // len(codes) % _HELD_EVERY == 1
        held &= self.error_goal is None
        # Filled points only help to choose the centres. Weights and errors ignore them.
        self._centres = rbf.grow(codes[~held], fill_round(departures[~held]), rng)
        design, alike = rbf.basis(codes, self._centres), same_gaps(departures)
        sums = Sums(design, departures, alike)
        self._fits = NestedFits(sums)
        self._errors = self._fits.errors(sums)
        if self.error_goal is not None:
            return {"encoder": encoder, **self._first(self._size_for(self.error_goal))}
        rest, unseen = (Sums(design[rows], departures[rows], alike) for rows in (~held, held))
        return {"encoder": encoder, **self._first(int(NestedFits(rest).errors(unseen).argmin()))}

    def _encoder(self, inputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Both layers as one matrix, into units of the Gaussians' width.

        The paper passes on each layer's weighted sums (Eqs. 1 and 2), so that the two make one
        linear map. Their biases move codes and centres alike, and drop out.
        """
        encoder = np.eye(inputs.shape[1])
        for _ in range(2):
            encoder = encoder @ train_rbm(inputs @ encoder, self.hidden, rng)[0]
            encoder /= np.sqrt((inputs @ encoder).var(axis=0).mean()) or 1
        return encoder / (self.spread * np.sqrt(self.hidden))

    def _size_for(self, error_goal: float) -> int:
        """The fewest centres that reach the goal, or else all."""
        return int(np.argmax(np.append(self._errors[:-1] <= error_goal, True)))

    def _first(self, size: int) -> dict[str, np.ndarray]:
        return {
            "centres": self._centres[:size],
            "weights": self._fits.weights(1 + size),
            "training_error": self._errors[[size]],
        }

    def _departures(self, inputs: np.ndarray) -> np.ndarray:
        net = self.arrays_
        return rbf.basis(inputs @ net["encoder"], net["centres"]) @ net["weights"]
