"""`export`, `join`, `query` and `report`, beside scripts that read ordinary Zarr stores.

The day, the ten records and the sparse year are classified from synthetic distributions. The full
year repeats the day's labels, since its distributions would take 10 GB.
"""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import harness
import magcat
from harness import Job

TEN, DAY = "ten records", "a day, 21,600 records"
YEAR = "a year, 2 million records"
SPARSE = "a year of 30 records a day, mostly without OMNI"
_NAMES = {TEN: "ten", DAY: "day", YEAR: "year", SPARSE: "sparse"}
_START = "2003-01-01"
_FILTERS = {"population": [1, 2], "imf": "northward", "min_probability": 0.9}


def _made(path: Path, make: Callable[[Path], object]) -> Path:
    done = path.with_name(f"{path.name}.done")
    if not done.exists():
        shutil.rmtree(path, ignore_errors=True)
        make(path)
        done.touch()
    return path


def _write(path: Path, schema, records) -> None:
    import numpy as np

    from magcat.store.entries import Change, Generation
    from magcat.store.partition import cut, write_partition
    from magcat.store.store import Store

    store, spans = Store.create(path, "benchmark"), records["time"] // schema.span * schema.span
    add = [
        write_partition(store.root, schema, span, [cut(records, spans == span)])
        for span in np.unique(spans).tolist()
    ]
    begin = Generation(id="benchmark", layout=schema)
    change = Change(begin=begin, generation=begin.id, add=add, switch=True)
    store.commit("benchmark", lambda _: change)


def _times(size: str):
    import numpy as np

    from magcat import times

    days, count = {TEN: (1, 10), DAY: (1, 21_600), YEAR: (365, 5_480), SPARSE: (365, 30)}[size]
    offsets = (np.arange(count) * 4 + 2) * times.SECOND + (size == TEN) * times.HOUR
    return (times.to_ns(_START) + np.arange(days)[:, None] * times.DAY + offsets).ravel()


def _distributions(size: str, path: Path) -> None:
    import numpy as np

    from magcat import times
    from magcat.simulate import simulate_tail
    from magcat.store import Coordinate, Schema, Variable

    grid = {"low": 93.0, "high": 24000.0, "bins": 26}
    energies = np.geomspace(*grid.values(), dtype=np.float32)
    peace = simulate_tail("2003-08-01 20:00", "2003-08-02 04:00", faults=False).peace.values
    channels = np.abs(peace["Sweep_Energy"][0] - energies[:, None]).argmin(axis=1)
    time = _times(size)
    flux = np.resize(peace["Data"][:, :, channels] + 100, (len(time), 12, 26))
    schema = Schema(
        kind="distributions",
        product="peace",
        spacecraft="C4",
        synthetic=True,
        span=4 * times.DAY,
        variables={
            "flux": Variable(dtype="float32", dims=("pitch", "bin")),
            "energy": Variable(dtype="float32", dims=("bin",)),
        },
        sizes={"pitch": 12, "bin": 26},
        coords={"pitch": Coordinate(values=tuple(np.arange(7.5, 180, 15)))},
        attrs={"instrument": "cluster-peace", "cadence_seconds": 4.0, "grid": grid},
    )
    _write(path, schema, {"time": time, "flux": flux, "energy": np.tile(energies, (len(time), 1))})


def _minutes(kind: str, size: str, path: Path) -> None:
    """The position or OMNI, once a minute."""
    import numpy as np

    from magcat import times
    from magcat.store import Schema, Variable

    days, random = 365 if size in (YEAR, SPARSE) else 1, np.random.default_rng(0)
    time = times.to_ns(_START) + np.arange(0, days * times.DAY, times.MINUTE) + times.MINUTE // 2
    turn = np.arange(len(time)) / 545
    if kind == "position":
        values = {
            kind: np.column_stack([-11 - 8 * np.cos(turn), 9 * np.sin(turn / 3), np.sin(turn)])
        }
    else:
        scales = {"bx": 3, "by": 3, "bz": 3, "speed": 400, "density": 5, "pressure": 2, "ae": 200}
        scales |= dict.fromkeys(["temperature", "electric_field", "beta", "mach", "pc"], 9)
        scales |= dict.fromkeys(["al", "au", "sym_d", "sym_h", "asy_d", "asy_h"], 90)
        gaps = random.random(len(time)) < (0.8 if size == SPARSE else 0.05)
        values = {
            name: np.where(gaps, np.nan, scale * np.sin(turn * (20 + place))).round(2)
            for place, (name, scale) in enumerate(scales.items())
        }
    schema = Schema(
        kind=kind,
        product=kind,
        spacecraft="C4" * (kind == "position"),
        synthetic=True,
        span=128 * times.DAY,
        variables={
            name: Variable(dtype="float32", dims=("component",) * (each.ndim - 1))
            for name, each in values.items()
        },
        sizes={"component": 3},
        attrs={"cadence_seconds": 60},
    )
    _write(path, schema, {"time": time, **values})


def _store(folder: Path, kind: str, size: str) -> Path:
    make = _distributions if kind == "peace" else partial(_minutes, kind)
    return _made(folder / f"{kind}-{_NAMES[size]}", partial(make, size))


def _classify(folder: Path, size: str, path: Path) -> None:
    def train(to: Path) -> None:
        day = _store(folder, "peace", DAY)
        magcat.regions.train(day, to=to, epochs=5, samples=4000, folds=0, seeds=1)

    model = _made(folder / "model.safetensors", train)
    peace, position = (_store(folder, kind, size) for kind in ("peace", "position"))
    magcat.regions.classify(peace, model=model, position=position, to=path)


def _repeat_the_day(folder: Path, path: Path) -> None:
    import numpy as np

    from magcat.regions.steps.listing import timeline_table
    from magcat.runtime import Derivation, Input, derive
    from magcat.store import open_store
    from magcat.store.partition import cut

    day, time = open_store(_catalog(folder, DAY)), _times(YEAR)
    records, settings = day.select().read(), day.holdings.tables["timeline"].settings

    def compute(start, stop, inputs):
        rows = np.arange(*np.searchsorted(time, [start, stop]))
        yield cut(records, rows % len(records["time"])) | {"time": time[rows]}

    derivation = Derivation(
        "benchmark",
        day.schema,
        {"model": day.provenance["model"]},
        {"omni": Input(open_store(_store(folder, "omni", YEAR)))},
        compute,
        records_per_second=1e9,
        extent=(int(time[0]), int(time[-1]) + 1),
        table=timeline_table(day.schema, lambda *_: settings),
    )
    derive(path, derivation)


def _catalog(folder: Path, size: str) -> Path:
    make = partial(_repeat_the_day, folder) if size == YEAR else partial(_classify, folder, size)
    return _made(folder / f"regions-{_NAMES[size]}", make)


def _joined(folder: Path, size: str) -> Path:
    def join(to: Path) -> None:
        magcat.join(_catalog(folder, size), omni=_store(folder, "omni", size), to=to)

    return _made(folder / f"joined-{_NAMES[size]}", join)


def _ordinary(store: Path) -> Path:
    """The same records as one Zarr group, as xarray writes it by default."""

    def write(to: Path) -> None:
        records = magcat.open(store).drop_vars("region", errors="ignore").load()
        records.drop_encoding().to_zarr(to, consolidated=False)

    return _made(store.with_name(f"{store.name}.zarr"), write)


def _job(folder: Path, arguments, script: str, inputs, name: str, same) -> Job:
    """Each side writes `name`, and whatever goes with it, in a folder of its own."""
    theirs, ours = folder / "plain", folder / "magcat"
    copies = list(map(_ordinary, inputs))
    return Job(
        arguments | {"to": ours / name},
        harness.script(script, *copies, theirs / name),
        theirs,
        ours,
        lambda *_: same(theirs / name, ours / name),
        [*inputs, *copies],
    )


def _same_columns(plain, ours) -> None:
    import numpy as np

    assert len(plain) == len(ours) > 0
    for name, column in plain.items():
        if column.dtype.kind == "f":
            np.testing.assert_allclose(ours[name], column, rtol=1e-4, atol=1e-5, err_msg=name)
        else:
            np.testing.assert_array_equal(ours[name], column, err_msg=name)


def _exported(path: Path):
    """The times, labels and numbers, through other readers than wrote them."""
    from xml.etree import ElementTree

    import pandas as pd
    import pycdfpp

    names = ["population", "probability", "position_x"]
    if path.suffix == ".cdf":
        files = [pycdfpp.load(str(each)) for each in sorted(path.parent.glob("*.cdf"))]
        frame = pd.concat(
            pd.DataFrame({name: file[name].values.ravel() for name in names}).assign(
                time=pycdfpp.to_datetime64(file["Epoch"]).ravel()
            )
            for file in files
        )
        return frame.replace(-1e31, None).astype({"probability": float})
    if path.suffix == ".xml":
        root = ElementTree.parse(path)
        heads = [field.get("name") for field in root.iterfind(".//{*}FIELD")]
        rows = [[cell.text for cell in row] for row in root.iterfind(".//{*}TR")]
        frame = pd.DataFrame(rows, columns=["time", *heads[1:]])
        frame = frame.astype(dict.fromkeys(names := ["poleward_mlt0", "open_flux"], float))
    else:
        frame = getattr(pd, f"read_{path.suffix[1:]}")(path)
    return frame[names].assign(time=pd.to_datetime(frame["time"], utc=True).dt.tz_localize(None))


def export(ending: str, size: str, folder: Path) -> Job:
    store = _catalog(folder, size)

    def same(*files: Path) -> None:
        _same_columns(*map(_exported, files))

    return _job(folder, {"store": store}, "export.py", [store], f"rows.{ending}", same)


def _oval(path: Path) -> None:
    import numpy as np

    from magcat import times
    from magcat.store import Coordinate, Schema, Variable

    time, random = times.to_ns(_START) + np.arange(1440) * times.MINUTE, np.random.default_rng(0)
    values = {name: random.uniform(60, 80, (1440, 24)) for name in ("poleward", "equatorward")}
    values["open_flux"] = random.random(1440)
    variables = {
        name: Variable(dtype="float32", dims=("mlt",) * (each.ndim - 1))
        for name, each in values.items()
    }
    hours = {"sizes": {"mlt": 24}, "coords": {"mlt": Coordinate(values=tuple(range(24)))}}
    common = {"kind": "oval_catalog", "product": "oval", "synthetic": True, "span": times.DAY}
    _write(path, Schema(variables=variables, **common, **hours), {"time": time, **values})


def export_votable(folder: Path) -> Job:
    store = _made(folder / "oval", _oval)

    def same(*files: Path) -> None:
        _same_columns(*map(_exported, files))

    return _job(folder, {"store": store}, "export.py", [store], "rows.xml", same)


def join(size: str, folder: Path) -> Job:
    catalog, omni = _catalog(folder, size), _store(folder, "omni", size)

    def same(plain: Path, ours: Path) -> None:
        import xarray as xr

        names = ["population", "imf_bz", "imf_clock_angle", "sw_speed", "ae"]
        both = xr.open_zarr(plain / "records.zarr", consolidated=False), magcat.open(ours)
        _same_columns(*(each[names].to_dataframe().reset_index() for each in both))

    arguments = {"catalog": catalog, "omni": omni, "lag": "20min"}
    return _job(folder, arguments, "join.py", [catalog, omni], "joined", same)


def query(size: str, folder: Path) -> Job:
    joined = _joined(folder, size)

    def same(*files: Path) -> None:
        import pandas as pd

        _same_columns(*map(pd.read_parquet, files))

    arguments = {"catalogs": [joined], "by": "population", **_FILTERS}
    return _job(folder, arguments, "query.py", [joined], "answer.parquet", same)


def report(size: str, folder: Path) -> Job:
    catalog, peace = _catalog(folder, size), _store(folder, "peace", size)

    def same(plain: Path, ours: Path) -> None:
        import pandas as pd

        figures = ours.with_name(f"{ours.stem}-figures")
        assert len(list(plain.parent.glob("*.pdf"))) == len(list(figures.glob("*.pdf")))
        tables = plain.with_name("maps.csv"), figures / "catalog-maps.csv"
        order = ["plane", "first axis from", "second axis from", "population"]
        _same_columns(*(pd.read_csv(table).sort_values(order) for table in tables))

    return _job(folder, {"paths": [catalog]}, "report.py", [catalog, peace], "page.html", same)


JOBS = {
    ("export", f"Parquet, {TEN}"): partial(export, "parquet", TEN),
    ("export", f"Parquet, {YEAR}"): partial(export, "parquet", YEAR),
    ("export", f"CSV, {DAY}"): partial(export, "csv", DAY),
    ("export", f"CSV, {SPARSE}"): partial(export, "csv", SPARSE),
    ("export", "VOTable, a day of the oval, 1,440 records"): export_votable,
    ("export", f"CDF, {DAY}"): partial(export, "cdf", DAY),
    ("export", f"CDF, {SPARSE}"): partial(export, "cdf", SPARSE),
    **{("join", size): partial(join, size) for size in (TEN, YEAR, SPARSE)},
    **{("query", size): partial(query, size) for size in (TEN, YEAR, SPARSE)},
    **{("report", size): partial(report, size) for size in (TEN, DAY, SPARSE)},
}
