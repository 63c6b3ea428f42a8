"""`magcat demo` as a user runs it, judged by what the simulator knows to be true.

All that needs the demo's folder is in this one file, so that xdist makes it once.
"""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from sklearn.metrics import adjusted_rand_score

import magcat
from magcat.simulate import BOUNDARIES, mission_orbits, mission_wind
from manual import NOTEBOOKS, PAGES, ROOT, examples_in
from mission_truth import NAMES, labelled_truth, statuses, truth_of
from support import magcat_command

TUTORIAL = ROOT / "docs/tutorial.md"
RUNNABLE = [page for page in PAGES if any(example.runs for example in examples_in(page))]


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's folder and its output, from a run that follows one killed while writing."""
    here = tmp_path_factory.mktemp("demo")
    folder = here / "magcat-demo"
    command = [sys.executable, "-m", "magcat", "demo"]
    with subprocess.Popen(command, cwd=here, stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and not any(folder.glob("*/cluster/peace/*")):
            time.sleep(0.05)
        first.kill()
    finished = magcat_command("demo", cwd=here)
    assert finished.returncode == 0, finished.stderr
    assert not re.search(r"\.py:\d+: \w*Warning", finished.stderr), finished.stderr
    return folder, finished.stdout


@pytest.fixture(scope="module")
def records(demo):
    return labelled_truth(truth_of(mission_orbits()), demo[0] / "catalogs/regions")


def test_it_ends_with_the_head_and_place_of_both_catalogs(demo):
    folder, output = demo
    interval = magcat.intervals(folder / "catalogs/regions").iloc[0]
    oval = magcat.open(folder / "catalogs/oval").isel(time=0, mlt=0)

    assert f"{interval.stop:%Y-%m-%d %H:%M:%S}" in output
    assert f"{oval.poleward.values:.1f}" in output
    for place in ("catalogs/regions", "catalogs/oval", "catalogs/joined", "report.html"):
        assert f"magcat-demo/{place}" in output
        assert (folder / place).exists()


def test_everything_says_that_it_is_synthetic(demo):
    folder, output = demo
    stores = [*folder.glob("stores/*"), *folder.glob("catalogs/*")]
    tables = [*folder.glob("catalogs/regions/*.csv"), *folder.glob("report-figures/*.csv")]
    figures = [*folder.glob("report-figures/*.png"), folder / "report.html"]

    assert output.count("synthetic") >= 3
    assert {bool(magcat.open(store).attrs["synthetic"]) for store in stores} == {True}
    assert {word for table in tables for word in pd.read_csv(table).data} == {"synthetic"}
    assert len(figures) > 20
    assert all(b"SYNTHETIC" in figure.read_bytes() for figure in figures)


def test_the_region_catalog_finds_the_true_populations(records):
    labelled = records.query("population > 0")
    commonest = labelled.groupby("population").name.agg(lambda names: names.mode()[0])

    assert len(labelled) > 0.95 * len(records)
    assert set(commonest) == {*NAMES} - {"plasmasphere"}
    assert adjusted_rand_score(labelled.name, labelled.population) > 0.9


def test_the_region_catalog_gives_each_fault_its_status(records):
    good = records[~records.is_bad]
    sound = good[good.potential_wait <= 2]

    np.testing.assert_array_equal(records.status == "bad_quality", records.is_bad)
    assert set(good.status[good.potential_wait > 30]) == {"no_potential"}
    assert set(sound.status[sound.missing_rows >= 10]) == {"incomplete"}
    assert (sound.status[sound.missing_rows == 1] == "filled").mean() > 0.95
    assert (sound.status[sound.missing_rows == 0] == "ok").mean() > 0.98


def test_the_cold_dense_sheet_can_be_found_and_favours_northward_imf(demo, records):
    sheet = magcat.intervals(demo[0] / "catalogs/regions").query("region == 'plasma sheet'")
    cold_dense = sheet.description.str.startswith("cold dense")
    omni = magcat.open(demo[0] / "stores/omni").bz.to_series()
    bz = omni.reindex(sheet.start.dt.tz_localize(None), method="nearest", tolerance="30min").values

    def northward(rows):
        return np.average(bz[rows] > 0, weights=sheet.records[rows])

    found = records.name[records.population.isin(sheet.population[cold_dense])]
    assert (found == "cold dense sheet").mean() > 0.9
    assert np.isfinite(bz).all()
    assert 0.8 < northward(cold_dense) < 1
    assert 0.2 < northward(~cold_dense) < 0.5


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_the_oval_catalog_follows_the_true_oval_after_the_last_image(demo, boundary):
    catalog = magcat.open(demo[0] / "catalogs/oval")
    times, answered = catalog.time.values.astype(int), statuses(catalog) == "ok"
    truth = BOUNDARIES[boundary].latitude(mission_wind(), times, np.arange(24))[answered]
    error = np.abs(catalog[boundary].values[answered] - truth).mean()

    assert catalog.time[0] > magcat.open(demo[0] / "stores/uvi").time[-1]
    assert set(np.diff(times)) == {60 * 10**9}
    assert answered.mean() > 0.8
    assert error < 0.5 * np.abs(truth - truth.mean(axis=0)).mean()


def follow(page, folder):
    """Run a page's marked examples in order, and give the names that its Python defines."""
    names = {}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with chdir(folder):
        for example in examples_in(page):
            if example.runs and example.language == "sh":
                command = ["bash", "-euc", example.text]
                subprocess.run(command, env=os.environ | {"PATH": path}, check=True)
            elif example.runs:
                exec(compile(example.text, example.place, "exec"), names)
    return names


def test_the_tutorial_gives_the_true_answer_from_the_command_line_and_python(demo, records):
    intervals = follow(TUTORIAL, demo[0])["answer"].intervals
    rows = ElementTree.parse(demo[0] / "cold-dense.xml").iterfind(".//{*}TR")
    exported = pd.to_datetime([row[0].text for row in rows], utc=True)
    assert len(exported) == len(intervals)
    assert abs(exported - pd.DatetimeIndex(intervals.start)).max() < pd.Timedelta("1ms")

    bz = magcat.open(demo[0] / "stores/omni").bz.to_series()
    times = pd.to_datetime(records.index)
    hour_before = [
        bz.reindex(times - pd.Timedelta(minutes=back), method="nearest", tolerance="30min").values
        for back in np.arange(20.5, 80)
    ]
    true = (records.name == "cold dense sheet").values & (np.mean(hour_before, axis=0) > 0)
    spans = pd.IntervalIndex.from_arrays(intervals.start, intervals.stop, closed="left")
    found = spans.get_indexer(times.tz_localize("UTC")) >= 0
    assert true[found].mean() > 0.9
    assert found[true].mean() > 0.9
    assert (demo[0] / "cold-dense.png").exists()


@pytest.mark.parametrize("page", sorted({*RUNNABLE} - {TUTORIAL}), ids=lambda page: page.name)
def test_the_marked_examples_of_a_page_run(demo, page):
    follow(page, demo[0])


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_a_notebook_draws_its_saved_pictures_without_a_warning(demo, path):
    def outputs(notebook):
        return [output for cell in notebook.cells for output in cell.get("outputs", [])]

    def pictures(notebook):
        return sum("image/png" in output.get("data", {}) for output in outputs(notebook))

    beside = demo[0].with_name("notebooks")
    beside.mkdir(exist_ok=True)
    saved, fresh = nbformat.read(path, 4), nbformat.read(path, 4)
    NotebookClient(fresh, timeout=600).execute(cwd=str(beside))

    assert pictures(fresh) == pictures(saved)
    assert not re.search(r"\w+Warning", "".join(each.get("text", "") for each in outputs(fresh)))


def test_the_readmes_picture_can_be_drawn_again(demo, tmp_path):
    picture = tmp_path / "overview.png"
    subprocess.run([sys.executable, ROOT / "docs/overview.py", demo[0], picture], check=True)
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_a_second_run_keeps_an_edited_recipe_and_changes_nothing(demo):
    folder, _ = demo
    recipe = folder / "demo.toml"
    recipe.write_text(recipe.read_text().partition('[[step]]\nrun = "report"')[0])

    def written():
        files = {path for path in folder.rglob("*") if path.is_file()} - {*folder.glob("runs/*")}
        return {path: path.stat().st_mtime_ns for path in files}

    before = written()
    again = magcat_command("demo", folder, "--json")

    assert again.returncode == 0, again.stderr
    assert json.loads(again.stdout)["region_catalog"] == str(folder / "catalogs/regions")
    assert written() == before
    assert {path.name for path in folder.glob(".*")} == {
        ".report.html.magcat",
        ".cold-dense.xml.magcat",
    }


@pytest.mark.parametrize("name", [".", "notes.txt"])
def test_a_path_that_holds_something_else_is_refused(tmp_path, name):
    (tmp_path / "notes.txt").write_text("mine")
    refused = magcat_command("demo", tmp_path / name)

    assert refused.returncode == 1
    assert "holds something other than a demo" in refused.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
