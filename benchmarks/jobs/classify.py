"""`regions classify` and `regions name`, on the synthetic inputs that training is timed on."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np

import harness
import magcat
from jobs import train

INPUTS = {"ten": "10 records"} | {k: label for k, label in train.INPUTS.items() if k != "least"}
NAMED = "ten", "day", "year"
NEW_NAME = "cold sheet"


def _inputs(scratch: Path, kind: str) -> tuple[Path, Path]:
    """The folder of the stores, and that of a model and its sample's embedding."""
    from magcat.modelfile import load_model

    source = train._inputs(scratch, "mms" if kind == "mms" else "day")
    if not (source / "points.npy").exists():
        options = {"potential": source / "potential", "samples": 10_000, "epochs": train.EPOCHS}
        magcat.regions.train(source / "spectra", **options, to=source / "model")
        np.save(source / "points.npy", load_model(source / "model").arrays["report_points"])
    if kind == "ten":
        return train._inputs(scratch, "day", "2003-08-04T12:00", "2003-08-04T12:00:42"), source
    return train._inputs(scratch, kind), source


def _arguments(folder: Path, source: Path) -> dict[str, object]:
    stores = {"store": folder / "spectra", "potential": folder / "potential"}
    return stores | {"model": source / "model"}


def classify(kind: str, scratch: Path) -> harness.Job:
    from classify import same_answer

    (folder, source), plain, ours = _inputs(scratch, kind), scratch / "plain", scratch / "catalog"
    lists = folder / "spectra.txt", folder / "potential.txt"
    return harness.Job(
        _arguments(folder, source) | {"to": ours},
        harness.script("classify.py", *lists, source / "model", source / "points.npy", plain),
        plain,
        ours,
        partial(same_answer, complete=0.1 if kind == "missing" else 1),
        [folder],
    )


def _same_tables(plain_output: Path, magcat_output: Path) -> None:
    import pandas as pd

    for table in ("intervals.parquet", "timeline.parquet"):
        plain, ours = pd.read_parquet(plain_output / table), pd.read_parquet(magcat_output / table)
        pd.testing.assert_frame_equal(ours, plain)
        assert (ours.region == NEW_NAME).any()


def name(kind: str, scratch: Path) -> harness.Job:
    (folder, source), plain, ours = _inputs(scratch, kind), scratch / "plain", scratch / "named"
    if not (catalog := folder / "catalog").exists():
        magcat.regions.classify(**_arguments(folder, source), min_records=1, to=catalog)
    number = magcat.intervals(catalog).population[0]
    return harness.Job(
        {"paths": [ours], "rename": [f"{number}={NEW_NAME}"]},
        harness.script("rename.py", catalog, number, NEW_NAME, plain),
        plain,
        ours,
        _same_tables,
        prepare=lambda: ours.exists() or shutil.copytree(catalog, ours),
    )


JOBS = {
    **{("regions.classify", label): partial(classify, kind) for kind, label in INPUTS.items()},
    **{("regions.name", INPUTS[kind]): partial(name, kind) for kind in NAMED},
}
