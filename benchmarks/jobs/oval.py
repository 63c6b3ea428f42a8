"""`oval predict`, `oval train` and `oval experiments`, on synthetic hourly OMNI and circles."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import harness
import magcat
from magcat.oval import shipped
from magcat.oval.curves import CURVES

START, TEST_START = "2001-08-01", "2001-08-09"
TRAINING_HOURS, SAMPLE, SPLITS = 240, 1000, 2


def make_omni(folder: Path, hours: int, missing: float = 0) -> Path:
    """With the simulator's own gaps, and none of its variables in that share of the hours."""
    if not (store := folder / f"omni-{hours}-{missing:.0%}".rstrip("%")).exists():
        from magcat.simulate import write_omni2

        wind = _wind(hours)
        lost = np.random.default_rng(0).random(hours) < missing
        for values in wind.values.values():
            values[lost] = np.nan
        magcat.ingest(write_omni2(folder / f"raw-{store.name}", wind), to=store)
    return store


def _wind(hours: int):
    from magcat.simulate import simulate_wind

    return simulate_wind(START, str(np.datetime64(START, "m") + np.timedelta64(hours, "h")))


def _listed(store: Path) -> Path:
    from classify import listing

    return listing(store)


def predict(folder: Path, hours: int, missing: float = 0) -> harness.Job:
    omni, plain, ours = make_omni(folder, hours, missing), folder / "plain", folder / "catalog"
    if not (warm := folder / "warm").exists():
        magcat.oval.predict(omni, to=warm, cadence="1h")  # so that no timed run compiles
    script = harness.script("predict.py", _listed(omni), shipped.PATH, plain)
    same = partial(same_catalog, answered=0.9 * (1 - missing))
    return harness.Job({"omni": omni, "to": ours}, script, plain, ours, same, [omni])


def same_catalog(plain_output: Path, magcat_output: Path, answered: float = 0.95) -> None:
    import xarray as xr

    plain, ours = xr.open_zarr(plain_output, consolidated=False), magcat.open(magcat_output)
    np.testing.assert_array_equal(plain.time, ours.time)
    np.testing.assert_array_equal(plain.status, ours.status)
    assert (ours.status.values <= magcat.oval.Status.PARTIAL_OMNI).mean() > answered
    for name in (*CURVES, "width"):
        np.testing.assert_allclose(ours[name], plain[name], atol=5e-3)  # magcat rounds to 1/256
    for name in ("polar_cap_area", "open_flux"):
        np.testing.assert_allclose(ours[name], plain[name], rtol=1e-3)


def _learning(
    folder: Path, script: str, same: Callable[[Path, Path], None], **settings: object
) -> harness.Job:
    omni, circles = make_omni(folder, TRAINING_HOURS), folder / "circles"
    if not circles.exists():
        from magcat.simulate import write_circles

        magcat.ingest(write_circles(folder / "raw-circles", _wind(TRAINING_HOURS)), to=circles)
    plain, ours = folder / "plain-file", folder / "results.safetensors"
    words = harness.script(script, _listed(circles), _listed(omni), *settings.values(), plain)
    arguments = {"boundaries": circles, "omni": omni, "to": ours, **settings}
    return harness.Job(arguments, words, plain, ours, same, [circles, omni])


def _same_model(plain_output: Path, magcat_output: Path) -> None:
    """Two trainings share no random numbers, so their held-out errors are compared."""
    import torch

    from magcat.modelfile import load_model

    ours = [score["mae"] for score in load_model(magcat_output).scores.values()]
    np.testing.assert_allclose(ours, list(torch.load(plain_output)["mae"].values()), rtol=0.2)


def _same_results(plain_output: Path, magcat_output: Path) -> None:
    from magcat.modelfile import load_model
    from magcat.oval.experiments.results import Results
    from magcat.oval.experiments.trials import Plan

    plain, file = json.loads(plain_output.read_text()), load_model(magcat_output)
    ours = Results(file.arrays, Plan(tuple(file.training["parameters"]), SPLITS))
    np.testing.assert_allclose(ours.correlation(), plain["correlation"], atol=1e-4)
    methods = ours.methods().groupby(["split", "given", "method"])["mae"]
    # Networks are compared on the random split: two days are too few hours for them to agree on.
    for name, (split, given, method, tolerance) in {
        "persistence": ("by time", "previous frame", "Persistence", 0.03),
        "climatology": ("by time", "OMNI alone", "Climatology", 0.03),
        "yang": ("by time", "OMNI alone", "Yang's regression", 0.03),
        "default alone": ("random", "OMNI alone", "magcat's default", 0.2),
        "default next": ("random", "previous frame", "magcat's default", 0.2),
        "tuned next": ("random", "previous frame", "Han 2020, tuned", 0.2),
    }.items():
        theirs = plain["by_time" if split == "by time" else "at_random"][name][0]
        found = methods.get_group((split, given, method))
        np.testing.assert_allclose(found, theirs, tolerance, err_msg=name)


JOBS = {
    ("oval.predict", "ten OMNI records to 600 rows"): partial(predict, hours=10),
    ("oval.predict", "a day, 1,440 rows"): partial(predict, hours=24),
    ("oval.predict", "a year, 525,600 rows"): partial(predict, hours=8760),
    ("oval.predict", "a year with 90 % of OMNI missing"): partial(predict, hours=8760, missing=0.9),
    ("oval.train", "ten days, 4,386 frames"): partial(
        _learning, script="oval_train.py", same=_same_model
    ),
    ("oval.experiments", "ten days, a sample of 1,000, two splits"): partial(
        _learning,
        script="oval_experiments.py",
        same=_same_results,
        test_start=TEST_START,
        frames=SAMPLE,
        splits=SPLITS,
    ),
}
