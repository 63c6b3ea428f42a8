"""Copying a recipe, and running one of several steps."""

import sys
from functools import partial
from pathlib import Path

import harness

_SHIPPED = Path(__file__).parents[2] / "pipelines" / "omni-only.toml"
_RECIPE = """
[[step]]
run = "ingest"
paths = ["raw"]
to = "out/omni"

[[step]]
run = "export"
store = "out/omni"
to = "out/omni.csv"

[[step]]
run = "export"
store = "out/omni"
to = "out/omni.parquet"
"""


def _init(folder: Path) -> harness.Job:
    def same(plain: Path, own: Path) -> None:
        assert plain.read_bytes() == own.read_bytes()

    plain, own = folder / "plain.toml", folder / "magcat.toml"
    copy = "import shutil, sys; shutil.copyfile(*sys.argv[1:])"
    command = [sys.executable, "-c", copy, _SHIPPED, plain]
    return harness.Job({"name": _SHIPPED.stem, "to": own}, command, plain, own, same)


def _run(stop: str, folder: Path) -> harness.Job:
    from magcat.simulate import simulate_wind, write_omni2

    folder /= stop
    raw, recipe, plain, own = (folder / name for name in ("raw", "omni.toml", "plain", "out"))
    if not recipe.exists():
        write_omni2(raw, simulate_wind("2003-01-01", stop))
        recipe.write_text(_RECIPE)
    arguments = {"recipe": recipe, "records": own / "runs"}
    command = harness.script("recipe.py", raw, plain)
    return harness.Job(arguments, command, plain, own, _same_tables, [raw])


def _same_tables(plain: Path, own: Path) -> None:
    import numpy as np
    import pandas as pd

    for name, read in {"omni.csv": pd.read_csv, "omni.parquet": pd.read_parquet}.items():
        expected, found = (read(each / name).reset_index() for each in (plain, own))
        times = [pd.to_datetime(each["time"], utc=True) for each in (expected, found)]
        assert (times[0] == times[1]).all()
        for column in expected.columns.difference(["index", "time"]):
            np.testing.assert_allclose(found[column], expected[column], 1e-6, err_msg=column)


JOBS = {
    ("init", "a shipped recipe"): _init,
    ("run", "ingest and two exports, a day of hourly OMNI"): partial(_run, "2003-01-02"),
    ("run", "ingest and two exports, ten years of hourly OMNI"): partial(_run, "2013-01-01"),
}
