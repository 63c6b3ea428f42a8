"""From a sample to all that a model file holds."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from magcat.errors import MagcatError
from magcat.regions.context import Columns
from magcat.regions.domain import describe_domain, fit_domain
from magcat.regions.drawing import Sample
from magcat.regions.evaluation.blocks import UNITS, Folds, deal_folds, number_blocks
from magcat.regions.evaluation.checks import Check, Checker, Study, learn_regions, study_records
from magcat.regions.evaluation.scoring import score_folds, score_stability
from magcat.regions.fitting import Fit
from magcat.regions.regridding import Grid, grid_arrays
from magcat.regions.settings import LEAST_RECORDS, method_of
from magcat.regions.summary import Summary, population_warnings
from magcat.times import DAY, HOUR, iso


class Contents(NamedTuple):
    arrays: Columns
    training: dict[str, Any]
    scores: dict[str, Any]


def model_contents(
    fit: Fit,
    sample: Sample,
    regions: Sequence[str],
    spacecraft: Sequence[str],
    settings: Mapping[str, Any],
) -> Contents:
    """Name and describe the populations of a fitted model. `spacecraft` is that of each stream."""
    records, times = sample.records, sample.records["time"]
    count = len(fit.scores["population_records"])
    arrays = (
        fit.arrays
        | grid_arrays(Grid(**settings["grid"]), sample.floor, settings["scale_flux"])
        | _domain(records, eclat=settings["reference"] == "eclat")
        | {
            "pitch": np.array(settings["pitch"], np.float32),
            "sample_time": sample.core["time"],
            "training_hours": np.unique(times // HOUR).astype(np.int32),
        }
    )
    if regions:
        position = records.get("position") if _keeps_regions_apart(settings) else None
        shape = count, len(regions)
        arrays |= learn_regions(fit.labels, records["truth"], times, shape, position)

    summary = Summary(records, fit.labels, count)
    populations = summary.populations(arrays, regions, fit.scores["population_energy"])
    days = int(number_blocks(times, DAY).max()) + 1
    training = {
        "records": len(times),
        "usable_records": sample.eligible,
        "left_out": sample.left_out,
        "first": iso(times[0]),
        "last": iso(times[-1]),
        "days": days,
        "domain": describe_domain(arrays),
        "example_spacecraft": [spacecraft[i] for i in records["stream"][summary.examples]],
        "outlier_spacecraft": [spacecraft[i] for i in records["stream"][summary.worst]],
        "warnings": list(population_warnings(populations, days, regions)),
    }
    scores = fit.scores | {
        "regions": list(regions),
        "populations": populations,
        "contingency": summary.contingency(len(regions)).tolist() if regions else None,
        "evaluation": None,
        "stability": [],
    }
    return Contents(arrays | summary.exhibits(arrays), training, scores)


def cross_validate(
    contents: Contents,
    nearest: np.ndarray,
    sample: Sample,
    settings: Mapping[str, Any],
    run_checks: Checker,
) -> None:
    """Add the held-out scores and the stability. `nearest` holds the saved model's labels."""
    regions, seed, folds = contents.scores["regions"], settings["seed"], None
    if settings["folds"]:
        try:
            folds = _folds(sample.core["time"], settings["folds"])
        except MagcatError as error:
            contents.training["warnings"].append(f"Nothing was held out, since {error}.")
    checks = [Check((seed + i) % 2**32) for i in range(1, settings["seeds"])]
    checks += [Check(seed, fold) for fold in range(folds.total if folds else 0)]
    if not checks:
        return
    records = study_records(sample, folds, _keeps_regions_apart(settings))
    study = Study(records, Grid(**settings["grid"]), method_of(settings), len(regions))
    results = run_checks(study, checks)
    outcomes = {check: each for check, each in results.items() if not isinstance(each, str)}
    failed = [check for check in checks if check not in outcomes]
    contents.training["warnings"] += [
        f"The check {check.label(folds)!r} failed: {results[check]}." for check in failed
    ]
    contents.scores["stability"] = score_stability(outcomes, nearest[sample.core["row"]], folds)
    contents.training["warnings"] += _count_warning(contents.scores)
    # Scores of the other folds alone would pass over the days on which the method does worst.
    if any(check.fold is not None for check in failed):
        contents.training["warnings"].append("With a fold missing, there are no held-out scores.")
    elif folds and (records["truth"] >= 0).any():
        scores = score_folds(outcomes, records["truth"], folds, regions, "beta" in sample.records)
        contents.scores["evaluation"] = {"subject": _subject(folds, sample, settings)} | scores


def _count_warning(scores: Mapping[str, Any]) -> list[str]:
    own = len(scores["populations"])
    others = {each["populations"] for each in scores["stability"] if each["kind"] == "seed"} - {own}
    found = " or ".join(map(str, sorted(others)))
    text = (
        f"This model has {own} populations, but other seeds find {found}, and so number them "
        "differently. --populations fixes how many there are."
    )
    return [text] * bool(others)


def _keeps_regions_apart(settings: Mapping[str, Any]) -> bool:
    """ECLAT's regions all share the tail."""
    return bool(settings["reference"] != "eclat")


def _domain(records: Columns, eclat: bool) -> Columns:
    position = records.get("position")
    if position is not None and eclat:
        position = position[records["truth"] >= 0]
    return fit_domain(position, eclat)


def _folds(times: np.ndarray, most: int) -> Folds:
    folds = deal_folds(times, most)
    if folds is None:
        raise MagcatError("the sample spans too short a time")
    if len(times) - np.bincount(folds.fold).max() < LEAST_RECORDS:
        raise MagcatError(f"fewer than {LEAST_RECORDS:,} records would be left to train on")
    return folds


def _subject(folds: Folds, sample: Sample, settings: Mapping[str, Any]) -> str:
    """Says which model the scores describe."""
    unit, used = UNITS[folds.length], len(sample.core["time"])
    text = "" if folds.length == DAY else "There are too few days to hold out whole ones. "
    text += (
        f"The {folds.blocks:,} {unit} were dealt into {folds.total} folds, and each fold was "
        "labelled by a model fitted and named on the others alone. So these held-out scores are "
        "of the method; the saved model was trained on all the folds."
    )
    if used < len(sample.records["time"]):
        text += f" The folds hold {used:,} of the sampled records."
    if settings["min_interval"]:
        text += f" They cover only stays of {settings['min_interval']} or more in one region."
    return text
