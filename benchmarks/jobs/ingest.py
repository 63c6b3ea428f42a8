"""`ingest` of CDF files, against cdflib and xarray's to_zarr."""

import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

import harness
import magcat
from magcat.times import DAY, HOUR, MINUTE, SECOND, to_ns

START = to_ns("2003-01-01")


def peace(folder: Path, count: int, alter=lambda values, random: None, compression=None) -> None:
    """One file, in which two simulated hours come round again and again."""
    from magcat.simulate import simulate_tail, write_cdf

    sample = simulate_tail("2003-01-01", "2003-01-01 02:00").peace
    rows = np.arange(count) % len(sample.time)
    values = {name: each[rows] for name, each in sample.values.items()}
    alter(values, np.random.default_rng(0))
    time = START + np.arange(count) * 4 * SECOND
    records = replace(sample, stop=int(time[-1]) + 4 * SECOND, time=time, values=values)
    write_cdf(folder, records, compression=compression)


def mostly_missing(values: dict[str, np.ndarray], random: np.random.Generator) -> None:
    values["Data"][random.random(values["Data"].shape) < 0.9] = -1


def ever_new_energies(values: dict[str, np.ndarray], random: np.random.Generator) -> None:
    energy = values["Sweep_Energy"]
    energy *= np.where(energy > 0, random.uniform(0.9, 1.1, (len(energy), 1)), 1)


def field(folder: Path, files: int, length: int) -> None:
    """Files of the 1-minute magnetic field, each `length` nanoseconds long."""
    from magcat.simulate import Records, write_cdf
    from magcat.simulate.layouts import FGM

    layout, random = replace(FGM, name="CP_FGM_DM", resolution=60), np.random.default_rng(0)
    for span in pairwise(range(START, START + (files + 1) * length, length)):
        time = np.arange(*span, MINUTE) + 30 * SECOND
        b = random.normal(0, 20, (len(time), 3))
        values = {"B_vec_xyz_gse": b, "B_mag": np.linalg.norm(b, axis=1)}
        write_cdf(folder, Records.of(layout, "C4", span, time, values))


def mms(folder: Path) -> None:
    for file in Path(os.environ["MAGCAT_TEST_DATA"]).glob("mms/mms1_*des-moms*.cdf"):
        shutil.copyfile(file, folder / file.name)


def same_records(plain: Path, store: Path) -> None:
    """`plain` is one Zarr store, or a folder of them in time order."""
    import xarray as xr

    ours, first = magcat.open(store), 0
    for path in sorted(plain.glob("*.zarr")) or [plain]:
        theirs = xr.open_zarr(path)
        part = ours.isel(time=slice(first, first + theirs.sizes["time"]))
        for name in ("time", *ours.data_vars):
            np.testing.assert_array_equal(part[name].values, theirs[name].values, err_msg=name)
        first += theirs.sizes["time"]
    np.testing.assert_equal(first, ours.sizes["time"])


def job(name: str, make: Callable[[Path], None], folder: Path) -> harness.Job:
    raw, plain, store = folder / name, folder / "plain", folder / "store"
    if not raw.exists():
        (draft := folder / f"{name}.draft").mkdir(exist_ok=True)
        make(draft)
        draft.rename(raw)
    script = "ingest_cdf.py" if name.startswith("peace") else "ingest_cdf_joined.py"
    command = harness.script(script, plain, *sorted(raw.iterdir()))
    return harness.Job({"paths": [raw], "to": store}, command, plain, store, same_records, [raw])


A_DAY = partial(peace, count=21_600)
INPUTS = {
    "peace-ten": ("ten PEACE records", partial(peace, count=10)),
    "peace-day": ("a day of PEACE, 21,600 records", A_DAY),
    "peace-gzip": ("a day of PEACE, gzipped whole", partial(A_DAY, compression="file")),
    "peace-missing": ("a day of PEACE, 90 % missing", partial(A_DAY, alter=mostly_missing)),
    "peace-energies": (
        "a day of PEACE, new energies in every record",
        partial(A_DAY, alter=ever_new_energies),
    ),
    "peace-huge": ("one PEACE file of 1.1 GB, 216,000 records", partial(peace, count=216_000)),
    "field-year": ("a year of 1-minute FGM in 365 files", partial(field, files=365, length=DAY)),
    "field-tiny": ("1,000 FGM files of ten records", partial(field, files=1000, length=HOUR // 6)),
}
if "MAGCAT_TEST_DATA" in os.environ:
    INPUTS["mms"] = ("seven real MMS files, 9,643 records", mms)

JOBS = {
    ("ingest", f"CDF: {label}"): partial(job, name, make) for name, (label, make) in INPUTS.items()
}
