"""`info`, `verify`, `clean` and `fetch`. The archives are the tests' server, on loopback."""

import gzip
import json
import os
import shutil
import sys
import threading
import time
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import harness
import magcat
from harness import Job

TEN, YEAR = "ten records", "a year, 525,600 records in 365 partitions"
_SHAPES = {TEN: (1, 10), YEAR: (365, 1440)}
_MONTH_SECONDS = 30 * 86_400


def _stores(size: str, folder: Path) -> tuple[Path, Path]:
    """A store whose every partition was replaced a month ago, and its records as one Zarr group."""
    days, rows = _SHAPES[size]
    store, group = folder / f"store-{days}", folder / f"group-{days}.zarr"
    if (group / "made").exists():
        return store, group
    import numpy as np
    import zarr

    from magcat.store import Schema, Variable
    from magcat.times import DAY, MINUTE, to_ns

    support = _of_tests("support")
    times = to_ns("2003") + (np.arange(days)[:, None] * DAY + np.arange(rows) * MINUTE).ravel()
    flux = np.random.default_rng(0).random((len(times), 48), np.float32)
    records = {"time": times, "flux": flux, "density": flux[:, 0].copy()}
    variables = {
        "flux": Variable(dtype="float32", dims=("bin",)),
        "density": Variable(dtype="float32"),
    }
    schema = Schema(
        kind="toy", product="toy", synthetic=True, span=DAY, variables=variables, sizes={"bin": 48}
    )
    shutil.rmtree(store, ignore_errors=True)
    then = time.time() - _MONTH_SECONDS
    with patch("os.fsync"), patch("time.time", lambda: then):
        for _ in range(2):
            support.write_store(store, schema, records)
    for path in store.rglob("*"):
        os.utime(path, (then, then))
    root = zarr.create_group(group, overwrite=True)
    for name, values in records.items():
        root.create_array(name, data=values, compressors=[zarr.codecs.ZstdCodec(checksum=True)])
    (group / "made").touch()
    return store, group


def _of_tests(name: str):
    with patch("sys.path", [*sys.path, str(Path(__file__).parents[2] / "tests")]):
        return __import__(name)


def _reading(step: str, size: str, folder: Path) -> Job:
    store, group = _stores(size, folder)

    def same_answer(plain: Path, _: Path) -> None:
        """These steps write no file, so their result is asked for again."""
        from magcat.times import iso

        theirs, ours = json.loads(plain.read_text()), magcat.info(store).facts
        assert theirs["records"] == ours["records"]
        assert (iso(theirs["first"]), iso(theirs["last"])) == (ours["first"], ours["last"])
        assert "damaged" not in ours

    output = folder / "facts.json"
    plain = harness.script("upkeep.py", step, group, output)
    arguments = {"path" if step == "info" else "store": store}
    return Job(arguments, plain, output, folder / "nothing", same_answer, [store, group])


def _clean(size: str, folder: Path) -> Job:
    store, _ = _stores(size, folder)
    theirs, ours = folder / "cleaned-plain", folder / "cleaned"

    def prepare() -> None:
        for copy in (theirs, ours):
            if not copy.exists():
                shutil.copytree(store, copy, copy_function=os.link)

    def same_answer(*copies: Path) -> None:
        one, other = ({path.name for path in copy.glob("data/*")} for copy in copies)
        assert one == other
        assert len(one) == _SHAPES[size][0]

    plain = harness.script("upkeep.py", "clean", theirs)
    return Job({"store": ours}, plain, theirs, ours, same_answer, prepare=prepare)


@cache
def _server():
    server = _of_tests("archive_server").Archives()
    server.RequestHandlerClass.disable_nagle_algorithm = True  # or each answer waits 40 ms
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["MAGCAT_CSA_URL"] = f"{server.url}/csa-sl-tap"
    os.environ["MAGCAT_SPDF_URL"] = f"{server.url}/pub/data"
    os.environ["no_proxy"] = "127.0.0.1"
    return server


def _fetching(folder: Path, words: list[object], count: int, **arguments: object) -> Job:
    def contents(downloads: Path) -> dict[str, bytes]:
        return {
            path.name.removesuffix(".gz"): (gzip.decompress if path.suffix == ".gz" else bytes)(
                path.read_bytes()
            )
            for path in downloads.glob("[!.]*")
        }

    def same_answer(plain: Path, ours: Path) -> None:
        found = contents(ours)
        assert len(found) == count
        assert found == contents(plain)

    theirs, ours = folder / "fetched-plain", folder / "fetched"
    plain = harness.script("fetch.py", theirs, *words)
    return Job({"to": ours, **arguments}, plain, theirs, ours, same_answer)


def _peace(days: int, stop: str, folder: Path) -> Job:
    """The first day's file, from midnight to `stop`, stands in for every day's."""
    from magcat.simulate import simulate_tail, write_cef
    from magcat.times import DAY, iso, to_ns

    raw, archives = folder / f"peace-{days}", _of_tests("archive_server")
    if not raw.exists():
        write_cef(raw, simulate_tail("2003-01-01", stop, faults=False).peace)
    (file,) = raw.iterdir()
    dataset, data = file.name.partition("__")[0], file.read_bytes()
    scripts = _server().scripts = {}
    for day in range(days):
        start = iso(to_ns("2003") + day * DAY)[:10]
        name = f"CSA_Download/{dataset}/{dataset}__{start.replace('-', '')}_V01.cef"
        scripts[f"START_DATE={start}"] = [archives.Reply(archives.delivery({name: data}))] * 100
    times = {"start": "2003-01-01", "stop": iso(to_ns("2003") + days * DAY)}
    return _fetching(folder, ["csa", dataset, "2003-01-01", days], days, product=dataset, **times)


def _platform(folder: Path) -> Job:
    import numpy as np

    from magcat.simulate.uvi_files import write_polar_day

    angles = {"DSP_ANGLE": np.ones(10, np.float32)}
    data = write_polar_day(folder / "polar", "po_pa_def", 10**18 + np.arange(10) * 10**9, angles)
    place = "polar/orbit/def_pa/1997"
    days = (str(day).replace("-", "") for day in np.arange("1997", "1998", dtype="M8[D]"))
    _server().files = {f"{place}/po_pa_def_{day}_v01.cdf": data.read_bytes() for day in days}
    times = {"start": "1997", "stop": "1998"}
    return _fetching(folder, ["spdf", place], 365, product="polar-platform", **times)


def _omni(folder: Path) -> Job:
    from magcat.simulate import simulate_wind, write_omni2

    (file,) = write_omni2(folder / "omni", simulate_wind("2003-01-01", "2004-01-01"))
    _server().files = {f"omni/low_res_omni/{file.name}": file.read_bytes()}
    times = {"start": "2003", "stop": "2004"}
    return _fetching(folder, ["spdf", "omni/low_res_omni"], 1, product="omni-hourly", **times)


JOBS = {
    **{
        (step, size): partial(_reading, step, size)
        for step in ("info", "verify")
        for size in _SHAPES
    },
    **{("clean", size): partial(_clean, size) for size in _SHAPES},
    ("fetch", "365 PEACE days of ten records, on loopback"): partial(
        _peace, 365, "2003-01-01 00:00:40"
    ),
    ("fetch", "a whole day of PEACE, on loopback"): partial(_peace, 1, "2003-01-02"),
    ("fetch", "365 CDFs of ten records, on loopback"): _platform,
    ("fetch", "a year of hourly OMNI, on loopback"): _omni,
}
