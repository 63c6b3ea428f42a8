"""Small catalogs with every awkward value, and what users' tools see in their exports."""

import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

import magcat
from context_stores import context_store
from magcat.export.about import About
from magcat.export.writing import export_table
from magcat.regions.catalog import CONTEXT
from magcat.regions.steps.listing import timeline_table
from magcat.runtime import Derivation, Input, derive
from magcat.store import Coordinate, Schema, Variable, open_store
from magcat.store.naming import Names
from magcat.store.partition import cut
from magcat.times import DAY, HOUR, SECOND, to_ns
from support import toy_schema, write_store

NAMES = ("lobe", "=1+1", '</TD><b a="&amp;">; Name: x\\N y', "Lobus süd 北")
CREDIT = "The A & B <team>; OMNI (doi:10.48322/1shr-ht18)"
SPEASY_SERVICES = "amda,archive,cda,cdpp3dview,csa,ssc,uiowaephtool"


@pytest.fixture(scope="session")
def regions(tmp_path_factory):
    """Five runs of ten records. The second holds the leap second that ended 2005."""
    folder, rng = tmp_path_factory.mktemp("regions"), np.random.default_rng(0)
    population = np.repeat([1, 2, 0, 3, 4], 10).astype(np.int16)
    records = {
        "time": to_ns("2005-12-31 23:59:01.000123456") + 4 * SECOND * np.arange(50),
        "population": population,
        "status": np.where(population, 0, 4).astype(np.uint8),
        "probability": np.where(population, rng.random(50), np.nan).astype(np.float32),
        "position": rng.normal(size=(50, 3)).astype(np.float32),
        "ion_density": np.where(population == 3, np.nan, rng.random(50)).astype(np.float32),
    }
    flags = {"flag_values": [0, 4], "flag_meanings": "ok bad_quality"}
    schema = Schema(
        kind="region_catalog",
        product="regions",
        spacecraft="C4",
        synthetic=True,
        span=DAY,
        variables={
            "population": Variable(dtype="int16"),
            "status": Variable(dtype="uint8", attrs=flags),
            "probability": Variable(dtype="float32"),
            **{name: Variable(**CONTEXT[name]) for name in ("position", "ion_density")},
        },
        sizes={"component": 3},
        attrs={"cadence_seconds": 4.0, "credit": CREDIT},
    )
    names = Names(model="digest", regions=NAMES, descriptions=("cold",) * 4).model_dump(mode="json")
    settings = {"min_records": 3, "max_gap": "0s", "names": names, "unclassified": []}
    data = context_store(folder / "data", "toy", records["time"], {"x": population})
    time = records["time"]
    derivation = Derivation(
        step="regions.classify",
        schema=schema,
        identity={"model": "digest"},
        inputs={"data": Input(open_store(data))},
        compute=lambda start, stop, _: iter([cut(records, (time >= start) & (time < stop))]),
        records_per_second=1e6,
        table=timeline_table(schema, lambda *_: settings),
    )
    derive(folder / "catalog", derivation)
    return SimpleNamespace(catalog=folder / "catalog", records=records, names=NAMES, credit=CREDIT)


@pytest.fixture(scope="session")
def oval(tmp_path_factory):
    """Not marked synthetic. Its second day has one record, and its third has none."""
    records = {
        "time": to_ns("2003-08-01") + np.array([0, 13, 26, 72, 73]) * HOUR,
        "poleward": np.random.default_rng(0).uniform(60, 80, (5, 3)).astype(np.float32),
        "quality": np.array([-128, 0, 127, 1, 1], np.int8),
    }
    records["poleward"][1, 1:] = np.nan
    schema = Schema(
        kind="oval_catalog",
        product="oval catalog",
        span=2 * DAY,
        variables={
            "poleward": Variable(dtype="float32", dims=("mlt",), attrs={"units": "degrees"}),
            "quality": Variable(dtype="int8"),
        },
        sizes={"mlt": 3},
        coords={"mlt": Coordinate(values=(0, 6, 12), attrs={"units": "hours"})},
        attrs={"credit": CREDIT},
    )
    catalog = write_store(tmp_path_factory.mktemp("oval") / "catalog", schema, records)
    return SimpleNamespace(catalog=catalog, records=records)


def write_flux(path):
    """An array of two dimensions, whose name and description are too long for ISTP."""
    flux = Variable(dtype="float32", dims=("pitch", "bin"), attrs={"description": "Long. " * 30})
    schema = toy_schema(variables={"differential_energy_flux": flux}, sizes={"pitch": 3, "bin": 2})
    values = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
    time = to_ns("2003-08-01") + np.arange(2) * HOUR
    return write_store(path, schema, {"time": time, "differential_energy_flux": values})


@pytest.fixture(scope="session")
def answer():
    """As a query might give: out of order, with holes, odd headings and an instant."""
    start = to_ns("2003-08-01") + np.array([2, 1, 3]) * HOUR
    utc = pa.timestamp("ns", "UTC")
    return pa.table(
        {
            "start": pa.array(start, utc),
            "stop": pa.array(start + np.array([0, 1, 50]) * HOUR, utc),
            "C1 population": pa.array([2, None, 70_000]),
            "rating": [0.5, float("inf"), -float("inf")],
            "northward": [True, False, None],
            "region": ["a\x01b", None, "c"],
        }
    )


@pytest.fixture(scope="session")
def seen(regions, oval, answer, tmp_path_factory):
    """By export and client. One process loads them all, since the imports take seconds."""
    clients = os.environ.get("MAGCAT_TEST_CLIENTS")
    if not clients:
        pytest.skip("run `make clients`, and set MAGCAT_TEST_CLIENTS to the folder .clients")
    folder, home = tmp_path_factory.mktemp("exports"), tmp_path_factory.mktemp("home")
    for ending in ("xml", "cdf"):
        magcat.export(regions.catalog, to=folder / f"regions.{ending}")
        magcat.export(regions.catalog, to=folder / f"timeline.{ending}", unlabelled=True)
        magcat.export(oval.catalog, to=folder / f"oval.{ending}")
        export_table(answer, folder / f"answer.{ending}", About("an answer", False, ""))
    magcat.export(regions.catalog, to=folder / "none; Name: x.xml", start="2010")
    magcat.export(write_flux(home / "flux"), to=folder / "flux.cdf")
    script = Path(__file__).with_name("load_in_clients.py")
    run = subprocess.run(
        [Path(clients, "bin", "python"), "-I", script, folder],
        env={"HOME": home, "MPLBACKEND": "agg", "SPEASY_CORE_DISABLED_PROVIDERS": SPEASY_SERVICES},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return json.loads((folder / "seen.json").read_text())
