"""`ingest` of CEF files and OMNI text, against pandas and xarray's to_zarr; and `products`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.resources import files
from itertools import pairwise
from pathlib import Path

import numpy as np

import harness
import magcat
from jobs import ingest
from magcat.times import DAY, SECOND, iso
lazy from magcat.simulate import Records, simulate_tail, simulate_wind, write_cef, write_omni2
lazy from magcat.simulate.layouts import FGM

SPIN = 4 * SECOND


def peace(folder: Path, length: int, gzipped: bool = False) -> None:
    records = simulate_tail(iso(ingest.START), iso(ingest.START + length)).peace
    write_cef(folder, records, gzipped=gzipped)


def field(folder: Path, count: int, length: int) -> None:
    """Files of the magnetic field at each spin, each `length` nanoseconds long."""
    random = np.random.default_rng(0)
    for span in pairwise(range(ingest.START, ingest.START + (count + 1) * length, length)):
        time = np.arange(*span, SPIN) + SPIN // 2
        b, position = random.normal(0, 20, (2, len(time), 3)).round(3)
        values = {"B_vec_xyz_gse": b, "B_mag": np.linalg.norm(b, axis=1).round(3)}
        values["sc_pos_xyz_gse"] = position * 5000
        write_cef(folder, Records.of(FGM, "C4", span, time, values))


def omni(folder: Path, years: int) -> None:
    """One simulated year, under the number of each."""
    (first,) = write_omni2(folder, simulate_wind("1981", "1982"))
    for year in range(1982, 1981 + years):
        (folder / f"omni2_{year}.dat").write_text(first.read_text().replace("\n1981", f"\n{year}"))


def job(name: str, make: Callable[[Path], None], folder: Path) -> harness.Job:
    made = ingest.job(name, make, folder)
    script = "ingest_cef.py" if name.startswith("peace") else "ingest_text.py"
    raw = sorted((folder / name).iterdir())
    return replace(made, plain=harness.script(script, made.plain_output, *raw))


def same_products(plain: Path, _: Path) -> None:
    listed = dict(line.split(" ", 1) for line in plain.read_text().splitlines())
    np.testing.assert_equal(magcat.products().descriptions, listed)


def products(folder: Path) -> harness.Job:
    plain = folder / "products.txt"
    command = harness.script("products.py", plain, files("magcat.archive") / "descriptions")
    return harness.Job({}, command, plain, folder / "nothing", same_products)


INPUTS = {
    "peace-ten": ("CEF: ten PEACE records", partial(peace, length=10 * SPIN)),
    "peace-day": ("CEF: a day of PEACE", partial(peace, length=DAY)),
    "peace-gzip": ("CEF: a day of PEACE, gzipped", partial(peace, length=DAY, gzipped=True)),
    "field-day": ("CEF: a day of FGM, 21,600 records", partial(field, count=1, length=DAY)),
    "field-tiny": (
        "CEF: 1,000 FGM files of ten records",
        partial(field, count=1000, length=10 * SPIN),
    ),
    "omni-year": ("text: a year of hourly OMNI", partial(omni, years=1)),
    "omni-decades": ("text: 40 years of hourly OMNI", partial(omni, years=40)),
}
JOBS = {
    **{("ingest", label): partial(job, name, make) for name, (label, make) in INPUTS.items()},
    ("products", "those that ship"): products,
}
