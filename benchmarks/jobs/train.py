"""`regions train` and `regions evaluate`, on one synthetic day of the tail in several guises."""

import json
from functools import cache, partial
from pathlib import Path

import numpy as np

import harness
import magcat
from magcat.times import DAY, SECOND, iso

EPOCHS = 20
"""Both sides take as many steps, which stopping early would not ensure."""
INPUTS = {
    "least": "1,000 records, the fewest that train",
    "day": "a day, 21,000 records",
    "year": "a year in 92 partitions, 5,000 records",
    "missing": "a day with 90 % of its records missing",
    "tables": "5,000 records, each with its own energy table",
    "mms": "MMS-shaped, 5,000 records",
}
GRIDS = {"peace": (93.0, 24_000.0), "mms": (25.0, 20_000.0)}


@cache
def _simulated(start: str, stop: str) -> dict[str, np.ndarray]:
    from magcat.simulate import simulate_tail

    tail = simulate_tail(start, stop, faults=False)
    peace, efw = tail.peace.values, tail.efw.values
    return {
        "time": tail.peace.time,
        "flux": np.where(peace["Data"] == -1, np.nan, peace["Data"]).astype("f4"),
        "energy": np.where(peace["Sweep_Energy"] == -1, np.nan, peace["Sweep_Energy"]).astype("f4"),
        "potential": -np.interp(tail.peace.time, tail.efw.time, efw["Spacecraft_potential"]),
        "quality": np.full(len(tail.peace.time), 3, np.int8),
        "truth": tail.population,
    }


def _guise(records: dict[str, np.ndarray], kind: str) -> dict[str, np.ndarray]:
    rng, total = np.random.default_rng(0), len(records["time"])
    count = {"least": 1000, "day": total, "missing": total}.get(kind, min(5000, total))
    records = {name: values[np.arange(count) * total // count] for name, values in records.items()}
    if kind == "year":
        records["time"] += np.arange(count) * 365 // count * DAY
    if kind == "missing":
        records["flux"][rng.random(count) < 0.9] = np.nan
    if kind == "tables":
        records["energy"] *= rng.uniform(0.95, 1.05, (count, 1)).astype("f4")
    if kind == "mms":
        channels = np.argsort(-records["energy"], axis=1)[:, 31::-1]
        records["energy"] = np.take_along_axis(records["energy"], channels, 1) * np.float32(0.8)
        records["flux"] = np.take_along_axis(records["flux"][:, [0, 5, 11]], channels[:, None], 2)
    return records


def _write_store(path: Path, records: dict[str, np.ndarray], kind: str, **layout: object) -> None:
    """And a list of its partitions, which are plain Zarr."""
    from magcat.store import Schema, Variable
    from magcat.store.entries import Change, Generation
    from magcat.store.partition import write_partition
    from magcat.store.store import Store

    dims = {"flux": ("pitch", "bin"), "energy": ("bin",)}
    variables = {
        name: Variable(dtype="int8" if name == "quality" else "float32", dims=dims.get(name, ()))
        for name in records.keys() - {"time"}
    }
    schema = Schema(
        kind=kind, product=kind, spacecraft="C4", synthetic=True, variables=variables, **layout
    )
    store, spans = Store.create(path, "benchmark"), records["time"] // schema.span * schema.span
    parts = {span: {n: x[spans == span] for n, x in records.items()} for span in np.unique(spans)}
    add = [write_partition(store.root, schema, int(span), [part]) for span, part in parts.items()]
    change = Change(begin=Generation(id="one", layout=schema), generation="one", add=add)
    store.commit("benchmark", lambda _: change.model_copy(update={"switch": True}))
    path.with_suffix(".txt").write_text("\n".join(str(path / "data" / each.name) for each in add))


def _inputs(folder: Path, kind: str, start: str = "2003-08-04", stop: str = "2003-08-05") -> Path:
    """A folder of `spectra`, `potential` and `reference.csv`."""
    folder /= f"{kind}-{start}"
    if (folder / "reference.csv").exists():
        return folder
    from magcat.simulate import POPULATIONS
    from magcat.store import Coordinate

    records, shape = _guise(_simulated(start, stop), kind), "mms" if kind == "mms" else "peace"
    pitch = (15, 90, 165) if kind == "mms" else tuple(np.arange(7.5, 180, 15))
    attrs = {"cadence_seconds": 4.0, "usable": {"variable": "quality", "minimum": 2}}
    grid = dict(zip(("low", "high", "bins"), (*GRIDS[shape], 26), strict=True))
    _write_store(
        folder / "spectra",
        {name: records[name] for name in ("time", "flux", "energy", "quality")},
        "distributions",
        span=4 * DAY,
        sizes={"pitch": len(pitch), "bin": records["energy"].shape[1]},
        coords={"pitch": Coordinate(values=pitch)},
        attrs=attrs | {"instrument": shape, "grid": grid},
    )
    volts = {name: records[name] for name in ("time", "potential", "quality")}
    volts["potential"] = volts["potential"].astype("f4")
    _write_store(folder / "potential", volts, "potential", span=64 * DAY, attrs=attrs)
    first = np.flatnonzero(np.diff(records["truth"], prepend=-1))
    edges = np.append(records["time"][first], records["time"][-1] + 2 * SECOND) // SECOND * SECOND
    rows = [
        f"{iso(begin)},{iso(end)},{POPULATIONS[truth].name}"
        for begin, end, truth in zip(edges, edges[1:], records["truth"][first], strict=False)
    ]
    (folder / "reference.csv").write_text("\n".join(["# synthetic", "start,stop,label", *rows]))
    return folder


def _same_model(plain_output: Path, magcat_output: Path) -> None:
    """Their random numbers differ, so the two must learn as much and part the records alike."""
    from sklearn.metrics import adjusted_rand_score

    from magcat.modelfile import load_model

    plain, ours = np.load(plain_output / "model.npz"), load_model(magcat_output)
    np.testing.assert_array_equal(plain["time"].view("i8"), ours.arrays["sample_time"])
    np.testing.assert_allclose(plain["floor"], ours.arrays["flux_floor"], rtol=1e-5)
    np.testing.assert_allclose(np.median(plain["error"]), ours.scores["held_out_error"], rtol=0.2)
    sizes = np.bincount(plain["population"])
    np.testing.assert_allclose(sorted(sizes), sorted(ours.scores["population_records"]), rtol=0.02)
    if len(ours.arrays["report_population"]) == sizes.sum():  # it keeps 20,000 labels at most
        assert adjusted_rand_score(plain["population"], ours.arrays["report_population"]) > 0.98


def _same_scores(plain_output: Path, magcat_output: Path) -> None:
    plain, ours = json.loads(plain_output.read_text()), json.loads(magcat_output.read_text())
    methods = ours["evaluation"]["methods"]
    assert plain.keys() == {
        name for name in ("model", "majority", "pca") if "recall" in methods[name]
    }
    for name, scores in plain.items():
        assert scores["macro avg"]["support"] == methods[name]["records"]
        recall = [scores[region]["recall"] for region in ours["evaluation"]["regions"]]
        np.testing.assert_allclose(recall, methods[name]["recall"], atol=0.01 * (name == "pca"))


def _stores(folder: Path) -> dict[str, object]:
    return {"stores": [folder / "spectra"], "potential": [folder / "potential"]}


def train(kind: str, scratch: Path) -> harness.Job:
    folder, grid = _inputs(scratch, kind), GRIDS.get(kind, GRIDS["peace"])
    plain, ours = scratch / "plain", scratch / "model.safetensors"
    lists = folder / "spectra.txt", folder / "potential.txt"
    return harness.Job(
        _stores(folder) | {"epochs": EPOCHS, "to": ours},
        harness.script("regions_train.py", *lists, *grid, EPOCHS, plain),
        plain,
        ours,
        _same_model,
        [folder],
    )


def evaluate(kind: str, scratch: Path) -> harness.Job:
    earlier = _inputs(scratch, "mms" if kind == "mms" else "day", "2002-08-01", "2002-08-01 04:00")
    if not (model := earlier / "model.safetensors").exists():
        options = {"reference": [earlier / "reference.csv"], "folds": 0, "seeds": 1}
        magcat.regions.train(**_stores(earlier), **options, epochs=EPOCHS, to=model)
    folder, plain, ours = _inputs(scratch, kind), scratch / "plain.json", scratch / "scores.json"
    lists, reference = (folder / "spectra.txt", folder / "potential.txt"), folder / "reference.csv"
    return harness.Job(
        _stores(folder) | {"model": model, "reference": [reference], "to": ours},
        harness.script("regions_evaluate.py", *lists, model, reference, plain),
        plain,
        ours,
        _same_scores,
        [folder],
    )


JOBS = {
    (f"regions.{make.__name__}", label): partial(make, kind)
    for make in (train, evaluate)
    for kind, label in INPUTS.items()
}
