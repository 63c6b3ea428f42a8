"""Catalogs with scripted labels, made by the real runtime, and OMNI and an oval with gaps."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import magcat
from context_stores import context_store
from magcat.regions.catalog import CONTEXT, Status
from magcat.regions.steps.listing import timeline_table
from magcat.runtime import Derivation, Input, derive
from magcat.store import Coordinate, Schema, Variable, open_store
from magcat.store.naming import Names
from magcat.times import HOUR, MINUTE, SECOND, to_ns
from support import write_store

START = to_ns("2003-08-01")
NAMES = Names(
    model="scripted",
    regions=("lobe", "plasma sheet", "plasma sheet", "boundary layer"),
    descriptions=("cold tenuous", "cold dense, field-aligned", "hot, isotropic", "warm"),
)


def scripted(seed, hours):
    """Spins of uneven length, with gaps, stays of a few minutes, and stray labels."""
    rng = np.random.default_rng(seed)
    count = hours * 900
    steps = rng.integers(3_900, 4_200, count) * 10**6
    steps[rng.random(count) < 0.002] = 9 * SECOND
    steps[rng.random(count) < 0.0005] = 20 * MINUTE
    time = START + np.cumsum(steps)
    stays = rng.integers(1, 5, count)[np.cumsum((rng.random(count) < 0.008) | (steps > MINUTE))]
    population = np.where(rng.random(count) < 0.01, rng.integers(0, 5, count), stays)
    position = np.cumsum(rng.normal(0, 0.1, (count, 3)), axis=0).astype(np.float32)
    position[rng.random(count) < 0.003] = np.nan
    return {
        "time": time,
        "population": population.astype(np.int16),
        "status": np.where(population > 0, Status.OK, Status.OUTLIER).astype(np.uint8),
        "probability": np.float32(1 - rng.random(count) ** 30),
        "position": position,
    }


def classify(folder, records, spacecraft="C1", span=2 * HOUR):
    """A store whose flux is each record's number, and a catalog with the given labels."""
    folder.mkdir(exist_ok=True)
    common = {"spacecraft": spacecraft, "synthetic": True, "span": span}
    common["attrs"] = {"cadence_seconds": 4.0, "credit": "The PEACE team"}
    layout = {"flux": Variable(dtype="float32", dims=("pitch",))}
    pitch = {"sizes": {"pitch": 2}, "coords": {"pitch": Coordinate(values=(45, 135))}}
    schema = Schema(kind="distributions", product="peace", variables=layout, **common, **pitch)
    flux = np.arange(len(records["time"]), dtype=np.float32)[:, None] * np.float32([1, -1])
    data = write_store(folder / "peace", schema, {"time": records["time"], "flux": flux})

    flags = {"flag_values": [int(each) for each in Status]}
    flags["flag_meanings"] = " ".join(each.name.lower() for each in Status)
    variables = {
        "population": Variable(dtype="int16"),
        "status": Variable(dtype="uint8", attrs=flags),
        "probability": Variable(dtype="float32"),
        "position": Variable(**CONTEXT["position"]),
    }
    schema = Schema(
        kind="region_catalog",
        product="regions",
        variables=variables,
        sizes={"component": 3},
        **common,
    )

    def compute(start, stop, inputs):
        rows = slice(*np.searchsorted(records["time"], [start, stop]))
        yield {name: values[rows] for name, values in records.items()}

    listing = {"min_records": 1, "max_gap": "0s", "unclassified": []}
    table = timeline_table(schema, lambda *_: listing | {"names": NAMES.model_dump(mode="json")})
    inputs, identity = {"data": Input(open_store(data))}, {"model": NAMES.model}
    derive(
        folder / "regions",
        Derivation("scripted", schema, identity, inputs, compute, 1e9, table=table),
    )
    return folder / "regions"


def write_omni(path, cadence=60):
    """Some samples are absent, some lack one value, and no field is measured from 03 to 04 UT."""
    rng = np.random.default_rng(1)
    time = START + np.arange(-3 * HOUR, 11 * HOUR, cadence * SECOND) + cadence * SECOND // 2
    wave = np.sin((time - START) / HOUR * 2)
    values = {"by": rng.normal(0, 3, len(time)), "bz": 4 * wave, "ae": 300 - 280 * wave}
    values = {name: each.round(1) for name, each in values.items()}
    values["ae"][rng.random(len(time)) < 0.1] = np.nan
    for name in ("by", "bz"):
        values[name][(time - START) // HOUR == 3] = np.nan
    kept = rng.random(len(time)) > 0.05
    values = {name: each[kept] for name, each in values.items()}
    about = {"spacecraft": "", "span": 5 * HOUR, "cadence": cadence, "credit": "OMNI"}
    return context_store(path, "omni", time[kept], values, **about)


def write_oval(path):
    """Rows for six hours, of which the third has no values."""
    time = START + np.arange(0, 6 * HOUR, MINUTE)
    size = np.where((time - START) // HOUR == 2, np.nan, np.linspace(5, 16, len(time)))
    curve = 80 - size[:, None] + np.arange(24) / 10
    values = {"polar_cap_area": size * 1e6, "open_flux": size / 20}
    values |= {"poleward": curve, "equatorward": curve - 6}
    variables = {
        name: Variable(dtype="float32", dims=("mlt",) * (each.ndim - 1))
        for name, each in values.items()
    }
    schema = Schema(
        kind="oval_catalog", product="oval", span=HOUR * 4, variables=variables, sizes={"mlt": 24}
    )
    return write_store(path, schema, {"time": time, **values})


def exported(store, folder):
    """The records as a user of `magcat export` gets them."""
    frame = pd.read_parquet(magcat.export(store, to=folder / f"{store.name}.parquet").file)
    frame.attrs = {}
    return frame


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """Tests only read its stores. Its functions make others."""
    folder = tmp_path_factory.mktemp("analysis")
    made = SimpleNamespace(scripted=scripted, classify=classify, write_omni=write_omni)
    made.catalog = classify(folder / "c1", scripted(0, 7), span=30 * MINUTE)  # joined: 4 hours
    made.omni, made.oval = write_omni(folder / "omni"), write_oval(folder / "oval")
    made.joined, made.exported = folder / "joined", exported
    magcat.join(
        made.catalog, omni=made.omni, oval=made.oval, lag="10min", window="20min", to=made.joined
    )
    made.records = exported(made.joined, folder)
    return made
