"""The whole method, from log flux on the grid to populations, as a scikit-learn estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from magcat.regions.embedding import PcaFitter
from magcat.regions.fitting import Progress, fit_method
from magcat.regions.labelling import label_log_flux
from magcat.regions.settings import COMPONENTS, PRESETS, Method


class RegionModel(ClusterMixin, TransformerMixin, BaseEstimator):
    """Find plasma populations in electron distributions, after Bakrania et al. (2020).

    Parameters
    ----------
    energies
        The grid in eV. Columns of `X` run over it once for each pitch angle. Without it, the
        column number stands in for energy when populations are put in order.
    method
        The choice at each stage, as from `choose_method("paper")`. The two settings of the
        potential act in regridding, before this estimator.
    random_state
        Seeds the network and the choice of held-out stretches.

    Attributes
    ----------
    arrays_ : dict
        All that labelling needs.
    sample_ : dict
        The training records' catalog variables, their embedding among them.
    labels_ : numpy.ndarray
        Each training record's population: 1, 2 ... by rising typical energy, or 0 for an outlier.
    held_out_ : numpy.ndarray
        Marks the training records that validated the network.
    scores_ : dict
        The loss curves, and a summary of each stage and population.
    """

    def __init__(
        self,
        energies: ArrayLike | None = None,
        method: Method = PRESETS["default"],
        random_state: int = 0,
    ) -> None:
        self.energies = energies
        self.method = method
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: None = None,
        *,
        fit_pca: PcaFitter | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Fit log10 flux as (record, pitch × energy), with the records in time order.

        `fit_pca` takes the PCA elsewhere, as over a cluster.
        `progress` is called with each further share of the network's training that is done.
        """
        log_flux = validate_data(
            self, X, dtype=np.float32, order="C", ensure_min_features=COMPONENTS
        )
        columns = np.arange(1, log_flux.shape[1] + 1)
        energies = np.asarray(columns if self.energies is None else self.energies)
        self.arrays_, self.sample_, self.held_out_, self.scores_ = fit_method(
            log_flux, energies, self.method, self.random_state, fit_pca, progress
        )
        self.labels_ = self.sample_["population"]
        return self

    def label(self, X: ArrayLike) -> dict[str, np.ndarray]:
        """All the variables of a region catalog."""
        check_is_fitted(self, "labels_")
        return label_log_flux(self.arrays_, validate_data(self, X, dtype=np.float32, reset=False))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each record's population, or 0 for an outlier."""
        return self.label(X)["population"]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Each record's place in the 3-D embedding."""
        return self.label(X)["embedding"]
