"""Store to region catalog, on synthetic PEACE records with a potential that varies by record.

Against a plain script, and against the step's limit: decompression and matrix products alone.
"""

import shutil
import time
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numcodecs import blosc
from threadpoolctl import threadpool_limits

import harness
import magcat
from magcat.modelfile import load_model
from magcat.store import open_store

DAYS_AT_ONCE, SMALL = 4, 50_000
READ = {"peace": ["time", "flux", "energy", "quality"], "efw": ["time", "potential", "quality"]}
TIMES_THE_LIMIT = 2
A_DAY = np.timedelta64(1, "D")


def make_stores(folder: Path, records: int) -> int:
    """Ingest whole days until there are enough records, and say how many there are."""
    from magcat.simulate import simulate_tail, write_cdf

    raw, days = folder / "raw", np.datetime64("2003-07-01") + A_DAY * np.arange(DAYS_AT_ONCE)
    while (held := count_records(folder)) < records:
        raw.mkdir(parents=True, exist_ok=True)
        tails = [simulate_tail(str(day), str(day + A_DAY), seed=0) for day in days]
        for name in ("efw", "peace"):
            magcat.ingest([write_cdf(raw, getattr(t, name)) for t in tails], to=folder / name)
        shutil.rmtree(raw)
        days += A_DAY * DAYS_AT_ONCE
    return held


def count_records(folder: Path) -> int:
    return open_store(folder / "peace").select().rows if (folder / "peace").exists() else 0


def make_model(folder: Path) -> tuple[Path, Path]:
    """The model, and its training sample's embedding, from which the plain script grows a tree."""
    model, points, inputs = folder / "model", folder / "points.npy", {"potential": folder / "efw"}
    magcat.regions.train(folder / "peace", to=model, **inputs)
    magcat.regions.classify(folder / "peace", model=model, to=folder / "training", **inputs)
    found = open_store(folder / "training").select().read(["embedding"])
    sampled = np.isin(found["time"], load_model(model).arrays["sample_time"])
    np.save(points, found["embedding"][sampled])
    return model, points


def listing(store: Path) -> Path:
    """A list of the store's live partitions, which are plain Zarr."""
    paths = [str(store / "data" / partition.name) for partition in open_store(store).partitions]
    store.with_suffix(".txt").write_text("\n".join(paths))
    return store.with_suffix(".txt")


def case(folder: Path, records: int, model: Path, points: Path) -> harness.Case:
    peace, efw, plain, ours = (folder / name for name in ("peace", "efw", "plain", "catalog"))
    options = "--model", model, "--potential", efw, "--to", ours
    return harness.Case(
        records,
        harness.script("classify.py", listing(peace), listing(efw), model, points, plain),
        harness.magcat("regions", "classify", peace, *options),
        plain,
        ours,
        [peace, efw],
    )


def same_answer(plain_output: Path, magcat_output: Path, complete: float = 1) -> None:
    """`complete` is the share of the records that were not blanked."""
    import xarray as xr

    plain = xr.open_zarr(plain_output / "catalog.zarr", consolidated=False).load()
    ours = magcat.open(magcat_output).load()
    np.testing.assert_array_equal(plain.time, ours.time)
    answered = plain.nearest_population.values > 0
    assert answered[ours.status.values == magcat.regions.Status.OK].all()
    assert answered.mean() > 0.9 * complete
    plain, ours = plain.isel(time=answered), ours.isel(time=answered)
    for name in ("embedding", "reconstruction_error"):
        np.testing.assert_allclose(ours[name], plain[name], atol=1e-3)
    # Rounding moves a few records across a border, and so does the lookup grid's cell size.
    agreed = (plain.population == ours.population).values
    assert agreed.mean() > 0.999
    both = agreed & (ours.population.values > 0)
    np.testing.assert_allclose(ours.probability[both], plain.probability[both], atol=1e-2)


def chunks(store: Path, name: str) -> Iterator[tuple[bytes, np.ndarray]]:
    """Each compressed chunk of a variable, without its checksum, and room for its values."""
    snapshot = open_store(store)
    for partition in snapshot.partitions:
        (shard,) = (store / "data" / partition.name / name).glob("c.*")
        count = -(-partition.rows // partition.chunk_rows)
        index = np.fromfile(shard, "<u8", 2 * count, offset=shard.stat().st_size - 16 * count - 4)
        out = snapshot.schema.empty(name, partition.chunk_rows)
        out.fill(0)  # so that no page is first touched on the clock
        with shard.open("rb") as file:
            for offset, size in index.reshape(-1, 2).tolist():
                file.seek(offset)
                yield file.read(size - 4), out


def decompression(folder: Path) -> float:
    """Seconds in blosc for all that the step reads. Reading and checksums are not counted."""
    blosc.use_threads, seconds = False, 0.0
    for store, names in READ.items():
        for name in names:
            for packed, out in chunks(folder / store, name):
                began = time.thread_time()
                blosc.decompress(packed, out)
                seconds += time.thread_time() - began
    return seconds


def products(model: Path) -> float:
    """Seconds a record in float32, each layer by the library and at the batch size that is best."""
    import torch

    def each(weights: np.ndarray) -> Iterator[float]:
        for rows in 64, 128, 256, 512, 2048:
            left = np.random.default_rng(0).random((rows, len(weights)), np.float32)
            arrays = left, weights, left @ weights
            for multiply, (a, b, out) in (np.matmul, arrays), (torch.mm, map(torch.tensor, arrays)):
                timer = timeit.Timer(partial(multiply, a, b, out=out), timer=time.thread_time)
                yield min(timer.repeat(5, 10)) / 10 / rows

    layers = load_model(model).arrays
    with threadpool_limits(1):
        return min(each(layers["encoder"])) + min(each(layers["decoder"]))


def against_limit(small: harness.Case, large: harness.Case, model: Path, repeats: int) -> None:
    """Print the step's steady time beside the work that it cannot do without."""
    found = []
    for _ in range(repeats):
        runs = [harness.timed(c.magcat, c.magcat_output, inputs=c.inputs) for c in (small, large)]
        limits = decompression(large.inputs[0].parent) / large.records, products(model)
        found.append([*limits, *(r.seconds for r in runs), *(r.processor_seconds for r in runs)])
    # Medians, since a shared machine's fastest moment is caught by short timings alone.
    unpacking, multiplying, *times = np.median(found, axis=0) * 1e6
    whole, busy = np.diff(times)[::2] / (large.records - small.records)
    ratio = whole / (unpacking + multiplying)
    print(
        f"Classification against its limit: {ratio:.2f}× "
        f"({'meets' if ratio <= TIMES_THE_LIMIT else 'MISSES'} {TIMES_THE_LIMIT}×)\n"
        f"  limit: {unpacking:.2f} µs a record to decompress, {multiplying:.2f} µs to multiply\n"
        f"  whole step: {whole:.2f} µs a record, with {busy:.2f} µs of processor time"
    )


def main() -> None:
    options = harness.options(__doc__)
    small, large = (options.scratch / "classify" / size for size in ("small", "large"))
    sizes = {small: make_stores(small, SMALL), large: make_stores(large, options.records)}
    model, points = make_model(small)
    cases = [case(folder, records, model, points) for folder, records in sizes.items()]
    harness.compare("Store to region catalog", 5, *cases, same_answer, options.repeats)
    against_limit(*cases, model, options.repeats)


if __name__ == "__main__":
    main()
