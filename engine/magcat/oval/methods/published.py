"""Published models of the oval, whose coefficients are in published.toml. Nothing is fitted."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, Self

import numpy as np
from numpy.polynomial.polynomial import polyval

from magcat.oval.curves import BOUNDARIES, MLTS
from magcat.oval.methods.regressors import Regressor

_QUIETEST_AL = 18
"""What Starkov gives for Kp = 0. Weaker still, his cubics in log |AL| run away."""


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("published.toml").read_text())


def _coefficients(model: str) -> list[np.ndarray]:
    return [np.array(_tables()[model][boundary]) for boundary in BOUNDARIES]


class _Published(Regressor):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.arrays_ = {}
        return self


class Hu2017(_Published):
    """`X` is Bx, By, Bz (nT), speed (km/s), density (cm^-3) and AE (nT)."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        table = np.vstack(_coefficients("hu2017"))
        return table[:, 0] + (X / [1, 1, 1, 100, 1, 1]) @ table[:, 1:].T


class Starkov1994(_Published):
    """`X` is AL (nT)."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        activity = np.log10(np.maximum(-X, _QUIETEST_AL))
        colatitudes = []
        for table in _coefficients("starkov1994"):
            colatitude, *terms = polyval(activity, table)
            for turns, (size, phase) in enumerate(zip(terms[:3], terms[3:], strict=True), 1):
                angle = np.radians(15 * (turns * np.arange(MLTS) + phase))
                colatitude = colatitude + size * np.cos(angle)
            colatitudes.append(colatitude)
        return 90 - np.hstack(colatitudes).clip(0)


class Carbary2005(_Published):
    """`X` is Kp. The model has no boundaries from 9 to 13 MLT, which are NaN."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        constant, slope = np.vstack(_coefficients("carbary2005")).T
        return constant + slope * X
