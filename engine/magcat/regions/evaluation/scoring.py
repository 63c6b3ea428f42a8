"""Gather the outcomes of the checks into the scores that a model file and a report hold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy from sklearn.metrics import adjusted_rand_score

from magcat.regions.evaluation.blocks import UNITS, Folds
from magcat.regions.evaluation.checks import Check, Columns, Outcome
from magcat.regions.evaluation.metrics import score_probability, score_regions

_TITLES = {
    "model": "Nearest population",
    "model_labelled": "Labelled records",
    "majority": "Majority class",
    "pca": "Plain PCA",
    "beta": "Beta thresholds",
}
_ABSENT = {
    "model_labelled": "no held-out record would get a label",
    "majority": "the reference covers only one fold, which leaves nothing to fit it on",
    "pca": "the records outside each fold are too few or too alike to fit it on",
    "beta": "no record has both the field and the pressure, in the folds that it needs",
}
_NO_CONTEXT = "it needs the field (--field) and the plasma moments (--moments)"


def score_folds(
    outcomes: Mapping[Check, Outcome],
    truth: np.ndarray,
    folds: Folds,
    regions: Sequence[str],
    beta_given: bool,
) -> dict[str, Any]:
    """The scores of all the held-out records that the reference covers, taken together."""
    parts = [
        outcome.guesses | {"truth": truth[folds.fold == check.fold]}
        for check, outcome in sorted(outcomes.items(), key=lambda pair: pair[0].fold or 0)
        if check.fold is not None
    ]
    covered = np.concatenate([part["truth"] >= 0 for part in parts])
    guesses = {name: np.concatenate([part[name] for part in parts])[covered] for name in parts[0]}
    guesses["model_labelled"] = np.where(guesses["labelled"], guesses["model"], np.nan)

    methods = {name: _score(guesses, name, len(regions)) for name in _TITLES}
    if not beta_given:
        methods["beta"]["absent"] = _NO_CONTEXT
    return {
        "unit": UNITS[folds.length],
        "blocks": folds.blocks,
        "folds": folds.total,
        "records": int(covered.sum()),
        "regions": list(regions),
        "outlier_share": float(guesses["outlier"].mean()),
        "contingency": None,
        "methods": methods,
        "calibration": _calibration(guesses),
    }


def score_stability(
    outcomes: Mapping[Check, Outcome], nearest: np.ndarray, folds: Folds | None
) -> list[dict[str, Any]]:
    """How far each check's populations agree with the saved model's, on the same records."""
    return [
        {
            "kind": "seed" if check.fold is None else "days",
            "label": check.label(folds),
            "populations": outcome.populations,
            "ari": float(adjusted_rand_score(nearest, outcome.nearest)),
        }
        for check, outcome in outcomes.items()
    ]


def _score(guesses: Columns, name: str, regions: int) -> dict[str, Any]:
    answered = np.isfinite(guesses[name])
    if not answered.any():
        return {"title": _TITLES[name], "absent": _ABSENT[name]}
    truth = guesses["truth"][answered]
    scores = score_regions(truth, guesses[name][answered].astype(int), regions)
    # A baseline that answers for fewer records is not comparable with the model's overall score.
    alike = score_regions(truth, guesses["model"][answered], regions)["balanced_accuracy"]
    return {"title": _TITLES[name], **scores, "model_on_same_records": alike}


def _calibration(guesses: Columns) -> dict[str, Any] | None:
    given = np.isfinite(guesses["calibrated"])
    if not given.any():
        return None
    right = (guesses["model"] == guesses["truth"])[given]
    return {
        name: score_probability(guesses[name][given], right) for name in ("calibrated", "mixture")
    }
