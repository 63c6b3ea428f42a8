"""`ingest` of auroral frames, and `oval extract`. The WIC rows need MAGCAT_TEST_DATA."""

import os
import struct
import subprocess
from functools import partial
from itertools import cycle
from pathlib import Path

import harness
import magcat
from harness import Job

_WIC = {
    "ten WIC frames, real but restamped": 10,
    "a day of 240 WIC frames, real but restamped": 240,
}
_UVI = {"ten UVI frames": 10, "a day of 720 UVI frames": 720}


def _wic_files(count: int, folder: Path) -> list[Path]:
    """The eight frames of 2000-08-28 in turn, two minutes apart."""
    from scipy.io import readsav

    files = [folder / f"wic-{count}" / f"wic{number:03d}.idl" for number in range(count)]
    if not files[-1].exists():
        files[0].parent.mkdir(exist_ok=True)
        real = sorted(Path(os.environ["MAGCAT_TEST_DATA"]).glob("wic/wic*.idl"))
        frames = [(path.read_bytes(), readsav(path)["imageinfo"][0]["TIME"]) for path in real]
        for number, (file, (data, stamp)) in enumerate(zip(files, cycle(frames))):
            new = struct.pack(">2i", stamp[0], 120_000 * number)
            file.write_bytes(data.replace(struct.pack(">2i", *stamp), new, 1))
    return files


def _uvi_files(count: int, folder: Path) -> list[Path]:
    from magcat.simulate import simulate_wind, uvi_times, write_uvi

    raw = folder / f"uvi-{count}"
    if not list(raw.glob("po_pa_*")):
        times = uvi_times("1997-01-10 00:05", "1997-01-10 23:55", every="74s", burst=1)[:count]
        assert len(times) == count
        write_uvi(raw, simulate_wind("1997-01-09", "1997-01-12"), times)
    return sorted(raw.iterdir())


def _same_frames(plain: Path, ours: Path) -> None:
    """magcat blanks the pixels that measure nothing."""
    import numpy as np
    import xarray as xr

    theirs, found = xr.open_zarr(plain, chunks=None), magcat.open(ours)
    assert (abs(found.time.values - theirs.time.values) < np.timedelta64(1, "ms")).all()
    counts = found.counts.values
    is_kept = np.isfinite(counts) & (counts != 65535)
    assert is_kept.mean() > 0.5
    np.testing.assert_array_equal(counts[is_kept], theirs.counts.values[is_kept])


def _ingest(make, count: int, folder: Path) -> Job:
    files, theirs, ours = make(count, folder), folder / "plain.zarr", folder / "store"
    plain = harness.script("ingest_images.py", theirs, *files)
    return Job({"paths": [files[0].parent], "to": ours}, plain, theirs, ours, _same_frames, files)


def _same_oval(plain: Path, ours: Path) -> None:
    import numpy as np
    import xarray as xr

    theirs, found = xr.open_zarr(plain, chunks=None), magcat.open(ours)
    apart = np.array([abs(theirs[n].values - found[n].values) for n in ("poleward", "equatorward")])
    assert np.isfinite(apart).mean() > 0.5
    assert np.nanmedian(apart) < 0.5


def _extract(count: int, folder: Path) -> Job:
    files = _wic_files(count, folder)
    store, group = folder / f"frames-{count}", folder / f"frames-{count}.zarr"
    theirs, ours = folder / "boundaries.zarr", folder / "boundaries"
    if not group.exists():
        magcat.ingest(files, to=store)
        subprocess.run(harness.script("ingest_images.py", group, *files), check=True)
    magcat.oval.extract(store, to=folder / f"warm-{count}", stop="2000-08-28 00:01")  # compiles
    plain = harness.script("extract_gaussians.py", group, theirs)
    return Job({"images": store, "to": ours}, plain, theirs, ours, _same_oval, [store, group])


JOBS = {
    **{("ingest", label): partial(_ingest, _uvi_files, count) for label, count in _UVI.items()},
    **{("ingest", label): partial(_ingest, _wic_files, count) for label, count in _WIC.items()},
    **{("oval.extract", label): partial(_extract, count) for label, count in _WIC.items()},
}
