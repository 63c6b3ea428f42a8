"""Fit the method again, without some days or with another seed, and label what it did not see."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from magcat.errors import MagcatError
from magcat.regions.calibration import fit_calibration, region_probability
from magcat.regions.catalog import Status
from magcat.regions.context import Columns
from magcat.regions.domain import fit_region_domains, misplaced
from magcat.regions.drawing import Sample
from magcat.regions.evaluation.beta_thresholds import fit_beta_thresholds
from magcat.regions.evaluation.blocks import UNITS, Folds
from magcat.regions.fitting import fit_method
from magcat.regions.labelling import label_distributions
from magcat.regions.naming import match_regions
from magcat.regions.regridding import Grid, flux_floor, grid_arrays, regrid
from magcat.regions.settings import Method


class Fitted(NamedTuple):
    arrays: Mapping[str, np.ndarray]
    populations: int


class Check(NamedTuple):
    seed: int
    fold: int | None = None
    """The fold that is held out. With none, only the seed differs from the saved model's."""

    def label(self, folds: Folds | None) -> str:
        if folds is None or self.fold is None:
            return f"seed {self.seed}"
        return f"without fold {self.fold + 1} of {folds.total} ({UNITS[folds.length]})"


class Outcome(NamedTuple):
    populations: int
    nearest: np.ndarray
    """The nearest population of every record."""
    guesses: Columns
    """Of the held-out records alone."""


class Study(NamedTuple):
    records: Columns
    """As measured, since even the flux floor is fitted: time, flux, energy, volts, truth, beta,
    fold, and the position if regions are kept to their domains."""
    grid: Grid
    method: Method
    regions: int
    model: Fitted | None = None
    """A model to judge, in place of one fitted for each check."""

    def run(self, check: Check) -> Outcome:
        seen = self.records["fold"] != check.fold
        model = self.model or self._fit(seen, self.method, check.seed)
        labels = label_records(model.arrays, self.records)
        guesses: Columns = {}
        if self.regions and not seen.all():
            guesses = self._guess(model, labels, seen) | self._baselines(model, seen, check.seed)
        return Outcome(model.populations, labels["nearest_population"], guesses)

    def _fit(self, seen: np.ndarray, method: Method, seed: int) -> Fitted:
        flux, energy, volts = (self.records[name][seen] for name in ("flux", "energy", "volts"))
        floor = flux_floor(flux, energy, self.grid)
        log_flux, _ = regrid(flux, energy, volts, self.grid, floor, method.scale_flux)
        fit = fit_method(log_flux, self.grid.energies, method, seed)
        arrays = fit.arrays | grid_arrays(self.grid, floor, method.scale_flux)
        return Fitted(arrays, len(fit.scores["population_records"]))

    def _guess(self, model: Fitted, labels: Columns, seen: np.ndarray) -> Columns:
        learnt, position = model.arrays, self.records.get("position")
        if "population_region" not in learnt:
            # A saved model keeps its own domains, as it does in a catalog.
            learnt = dict(learnt) | learn_regions(
                {name: values[seen] for name, values in labels.items()},
                self.records["truth"][seen],
                self.records["time"][seen],
                (model.populations, self.regions),
                None if self.model or position is None else position[seen],
            )
        unseen = {name: values[~seen] for name, values in labels.items()}
        population = unseen["population"]
        if position is not None:
            population = population * ~misplaced(learnt, population, position[~seen])
        return {
            "model": learnt["population_region"][unseen["nearest_population"] - 1],
            "outlier": unseen["population"] == 0,
            "labelled": population > 0,
            "calibrated": region_probability(learnt, unseen["embedding"], population),
            "mixture": unseen["probability"],
        }

    def _baselines(self, model: Fitted, seen: np.ndarray, seed: int) -> Columns:
        """Where one cannot be fitted or applied, its guess is NaN."""
        truth, beta = self.records["truth"], self.records["beta"]
        taught, has_beta = seen & (truth >= 0), np.isfinite(beta)
        guesses = {name: np.full(len(truth), np.nan) for name in ("majority", "pca", "beta")}
        if taught.any():
            guesses["majority"][:] = np.bincount(truth[taught]).argmax()
        if (taught & has_beta).any():
            thresholds = fit_beta_thresholds(beta[taught & has_beta], truth[taught & has_beta])
            guesses["beta"][has_beta] = thresholds(beta[has_beta])
        try:
            plain = self._fit(seen, self.method.plain_pca(model.populations), seed)
        except MagcatError:
            pass  # the scores will say that it is absent
        else:
            labels = label_records(plain.arrays, self.records)
            names = match_regions(
                labels["population"][seen], truth[seen], plain.populations, self.regions
            )
            guesses["pca"] = names[labels["nearest_population"] - 1]
        return {name: values[~seen] for name, values in guesses.items()}


Checker = Callable[[Study, Sequence[Check]], Mapping[Check, Outcome | str]]
"""Runs the checks, wherever it likes. Of one that fails, it gives the cause."""


def study_records(sample: Sample, folds: Folds | None, placed: bool) -> Columns:
    row = sample.core["row"]
    beta = sample.records["beta"][row] if "beta" in sample.records else np.full(len(row), np.nan)
    fold = folds.fold if folds else np.zeros(len(row), int)
    records = sample.core | {"truth": sample.records["truth"][row], "beta": beta, "fold": fold}
    if placed and "position" in sample.records:
        records["position"] = sample.records["position"][row]
    return records


def label_records(arrays: Mapping[str, np.ndarray], records: Columns) -> Columns:
    status = np.full(len(records["time"]), Status.OK, np.uint8)
    return label_distributions(arrays, records["flux"], records["energy"], records["volts"], status)


def learn_regions(
    labels: Columns,
    truth: np.ndarray,
    times: np.ndarray,
    shape: tuple[int, int],
    position: np.ndarray | None,
) -> Columns:
    """All that a model takes from the reference. `shape` counts populations and regions."""
    population = labels["population"]
    learnt = {"population_region": match_regions(population, truth, *shape)}
    if position is not None:
        learnt |= fit_region_domains(position, truth, shape[1], learnt["population_region"])
        population = population * ~misplaced(learnt, population, position)
    weights = fit_calibration(labels["embedding"], population, truth, times, shape)
    return learnt | {"region_weights": weights}
