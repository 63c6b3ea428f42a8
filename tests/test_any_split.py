"""Any split of the same synthetic records, in any runs, gives one store and one catalog."""

import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import magcat
from magcat.simulate import simulate_orbit, write_cdf, write_cef, write_delivery
from magcat.store import open_store, schema

STORED, MODEL = Path(__file__).parent / "stored/format-1", "models/regions.safetensors"
PRODUCTS = ("peace", "efw", "fgm")
WRITERS = [
    write_cef,
    write_cdf,
    lambda folder, records: write_cef(folder, records, gzipped=True),
    lambda folder, records: write_cdf(folder, records, compression="variables"),
    lambda folder, records: write_cdf(folder, records, compression="file"),
]


@pytest.fixture(scope="module", params=[1, 3], ids="{} workers".format)
def workers(request):
    """With chunks so short that a partition has many, and is merged in several blocks."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        Client(processes=False, protocol="tcp", n_workers=request.param, **options),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(schema, "_MOST_CHUNK_ROWS", 16)
        yield request.param


@pytest.fixture(scope="module")
def tail():
    """Across a midnight at which each store begins a partition."""
    return simulate_orbit("2001-09-18 23:40", "2001-09-19 00:20", seed=12)


@pytest.fixture(scope="module")
def whole(tail, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    for name in PRODUCTS:
        magcat.ingest(write_cef(folder, getattr(tail, name)), to=folder / name)
    with tarfile.open(STORED / "synthetic.tar.xz") as tar:  # which spares the training
        tar.extract(MODEL, folder, filter="data")
    classify(folder, folder / MODEL)
    return folder


def classify(folder, model):
    inputs = {"potential": folder / "efw", "field": folder / "fgm", "model": model}
    magcat.regions.classify(folder / "peace", **inputs, to=folder / "catalog")


def split(count, random):
    """Row numbers for each file: stretches or scattered rows, some repeated, some out of order."""
    rows = np.arange(count) if random.random() < 0.6 else random.permutation(count)
    for own in np.split(rows, np.sort(random.integers(0, count, random.integers(1, 6)))):
        both = np.r_[own, random.integers(0, count, random.choice([0, 0, 9]))]
        yield np.sort(both) if random.random() < 0.7 else random.permutation(both)


def write_split(folder, records, random):
    paths = []
    for number, rows in enumerate(split(len(records.time), random)):
        values = {name: each[rows] for name, each in records.values.items()}
        part = replace(records, time=records.time[rows], values=values)
        paths.append(random.choice(WRITERS)(folder / str(number), part))
    if random.random() < 0.5:
        members = [path.rename(path.with_name(f"{n}-{path.name}")) for n, path in enumerate(paths)]
        return [write_delivery(folder / "delivery.tgz", members[:3]), *members[3:]]
    return paths


def test_one_file_gives_the_simulated_records(whole, tail):
    peace, efw, flux = magcat.open(whole / "peace"), magcat.open(whole / "efw"), tail.peace.values
    np.testing.assert_array_equal(peace.time.values.view(np.int64), tail.peace.time)
    np.testing.assert_array_equal(peace.flux, np.where(flux["Data"] < 0, np.nan, flux["Data"]))
    np.testing.assert_array_equal(efw.time.values.view(np.int64), tail.efw.time)
    assert [len(open_store(whole / name).partitions) for name in (*PRODUCTS, "catalog")] == [2] * 4
    assert (magcat.open(whole / "catalog").population > 0).any()
    assert len(magcat.intervals(whole / "catalog")) > 1


@pytest.mark.parametrize("seed", range(4))
def test_any_split_in_any_runs(whole, tail, workers, tmp_path, seed):
    random = np.random.default_rng([workers, seed])
    runs = []
    for name in PRODUCTS:
        paths = write_split(tmp_path / "raw" / name, getattr(tail, name), random)
        owners = random.integers(0, 3, len(paths))
        runs += [(name, np.array(paths)[owners == run].tolist()) for run in set(owners)]
    for run in random.permutation(len(runs)):
        name, paths = runs[run]
        assert not magcat.ingest(paths, to=tmp_path / name).conflicts
        stores = [tmp_path / each for each in PRODUCTS]
        if all(each.exists() and open_store(each).partitions for each in stores):
            try:
                classify(tmp_path, whole / MODEL)
            except magcat.MagcatError as error:  # the stores may share no time yet
                assert "for the records from" in str(error)

    for name in (*PRODUCTS, "catalog"):
        ours, theirs = (open_store(folder / name) for folder in (tmp_path, whole))
        np.testing.assert_equal(
            ours.select().read(ours.schema.visible), theirs.select().read(theirs.schema.visible)
        )
        assert [p.digest for p in ours.partitions] == [p.digest for p in theirs.partitions]
    ours, theirs = tmp_path / "catalog", whole / "catalog"
    pd.testing.assert_frame_equal(*map(magcat.intervals, (ours, theirs)), check_exact=True)
    assert (ours / "intervals.csv").read_text() == (theirs / "intervals.csv").read_text()
