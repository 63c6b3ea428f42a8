"""The mean oval of the training frames, from which the networks give departures."""

from typing import NamedTuple, Self

import numpy as np

from magcat.oval.curves import MLTS, fourier_basis
from magcat.oval.frames import mean_of

FOR_CIRCLES, FOR_OTHER_SHAPES = 2, 4
_ROUND_ENOUGH = 0.05
"""Degrees by which a circle about the pole differs from its first two harmonics, at most."""


class Climatology(NamedTuple):
    mean: np.ndarray
    """Degrees (boundary, MLT). NaN where training saw nothing, and so then is every answer."""
    basis: np.ndarray
    """The Fourier terms (term, MLT) of the departures."""

    @classmethod
    def fit(cls, latitude: np.ndarray, harmonics: int) -> Self:
        mean, basis, mlt = mean_of(latitude), fourier_basis(harmonics), np.arange(MLTS)
        seen = np.isfinite(mean)
        # Smoothed, because each MLT's mean is of other frames. The bridges only steady the fit.
        bridged = [
            np.interp(mlt, mlt[had], row[had], period=MLTS)
            for row, had in zip(mean, seen, strict=True)
        ]
        smooth = bridged @ np.linalg.pinv(basis) @ basis
        return cls(np.where(seen, smooth, np.nan).astype(np.float32), basis)


def harmonics_for(latitude: np.ndarray) -> int:
    """As few as describe circles, if that is what the frames hold."""
    curves = latitude[np.isfinite(latitude).any(axis=2)]
    basis = fourier_basis(FOR_CIRCLES)
    misfit = np.abs(curves - curves @ np.linalg.pinv(basis) @ basis).mean(axis=1)
    return FOR_CIRCLES if (misfit < _ROUND_ENOUGH).mean() > 0.5 else FOR_OTHER_SHAPES
