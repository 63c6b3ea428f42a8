"""Ingest of synthetic daily PEACE files, against cdflib or pandas and then xarray's to_zarr.

The files are made once and kept in the scratch folder: 23 GB a million records, for all rows.
"""

import json
import math
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import harness
from jobs.ingest import same_records
from magcat.simulate import Records, simulate_tail, write_cdf, write_cef

FIRST_DAY = np.datetime64("2003-08-01")
A_DAY = np.timedelta64(1, "D")
RECORDS_A_DAY = 21_000  # at least, after gaps
SMALL_DAYS = 2


@dataclass(frozen=True)
class Row:
    name: str
    target: float
    write: Callable[[Path, Records], Path]
    plain_script: str


ROWS = [
    Row("cdf-plain", 8, write_cdf, "ingest_cdf.py"),
    Row("cdf-gzip-variables", 4, partial(write_cdf, compression="variables"), "ingest_cdf.py"),
    Row("cdf-gzip-file", 4, partial(write_cdf, compression="file"), "ingest_cdf.py"),
    Row("cef-plain", 2, write_cef, "ingest_cef.py"),
    Row("cef-gzip", 2, partial(write_cef, gzipped=True), "ingest_cef.py"),
]


def daily_file(row: Row, folder: Path, day: np.datetime64) -> tuple[Path, int]:
    """A day's file and its number of records. The note beside it says that it is whole."""
    note = folder / f"{day}.json"
    if not note.exists():
        records = simulate_tail(str(day), str(day + A_DAY)).peace
        note.write_text(json.dumps([row.write(folder, records).name, len(records.time)]))
    name, count = json.loads(note.read_text())
    return folder / name, count


def case(row: Row, days: list[tuple[Path, int]], folder: Path) -> harness.Case:
    files, counts = zip(*days, strict=True)
    plain, store = (folder / f"{side}-{len(files)}-days" for side in ("plain", "magcat"))
    return harness.Case(
        records=sum(counts),
        plain=harness.script(row.plain_script, plain, *files),
        # With a cluster asked for, the small job starts up just as the large one does.
        magcat=harness.magcat("ingest", *files, "--to", store, "--workers", 1),
        plain_output=plain,
        magcat_output=store,
        inputs=files,
    )


def main() -> None:
    options = harness.options(__doc__)
    days = FIRST_DAY + A_DAY * np.arange(
        max(math.ceil(options.records / RECORDS_A_DAY), 2 * SMALL_DAYS)
    )
    folder = options.scratch / "ingest"
    for row in ROWS:
        if options.only in row.name:
            with ProcessPoolExecutor() as pool:
                files = list(pool.map(partial(daily_file, row, folder / row.name), days))
            small, large = case(row, files[:SMALL_DAYS], folder), case(row, files, folder)
            title = f"{row.name} to store (synthetic)"
            harness.compare(title, row.target, small, large, same_records, options.repeats)


if __name__ == "__main__":
    main()
