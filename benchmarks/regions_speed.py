"""Clustering and training beside the paper's recipe in plain libraries, on synthetic records.

    python benchmarks/regions_speed.py [--only clustering|training|millions]

Each side runs in a process of its own on one core, and its processor time counts. It takes about
four minutes and up to 8 GB of memory. `millions` has no baseline, and runs only if it is named.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import harness
import magcat
from magcat.modelfile import ModelFile, load_model
from magcat.regions.drawing import Eligibility, draw_sample
from magcat.regions.regridding import Grid
from magcat.regions.settings import PRESETS, SAMPLES
from magcat.regions.steps.sources import Sources
from magcat.simulate import TAIL_ORBIT, Orbit, simulate_orbit, write_cdf
from magcat.times import DAY, iso, time_range, to_ns
from report import lengthen

TARGET = 20
RESULT = "result.npz"
SPACECRAFT = ("C1", "C2", "C3", "C4")
_OUR_CLUSTERING = """
import sys, time, pathlib, numpy as np
from magcat.regions.mean_shift import find_modes
from magcat.regions.ward import ward
points, out = np.load(sys.argv[1]), pathlib.Path(sys.argv[2])
for some in (points[:100], points):  # the first loads the compiled loops
    began = time.process_time()
    modes = find_modes(some, 1, 1, "flat")
    labels = ward(some, len(modes))
out.mkdir(parents=True)
np.savez(out / "result.npz", modes=modes, labels=labels, seconds=time.process_time() - began)
"""


def verdict(plain: float, ours: float) -> str:
    return f"{plain / ours:.0f}× ({'meets' if plain / ours >= TARGET else 'MISSES'} {TARGET}×)"


def words(cost: harness.Timing) -> str:
    seconds, megabytes = cost.processor_seconds, cost.peak_bytes / 1e6
    return f"{seconds:.1f} s with start-up, largest process {megabytes:,.0f} MB"


def clouds(folder: Path, records: int) -> Path:
    """Eight clouds of unlike sizes and shapes, some of which touch."""
    rng = np.random.default_rng(0)
    centres, shapes = rng.uniform(-3.5, 3.5, (8, 3)), rng.normal(0, 0.25, (8, 3, 3))
    cloud = rng.choice(8, records, p=np.array([8, 6, 5, 4, 3, 2, 1, 1]) / 30)
    noise = np.einsum("nij,nj->ni", shapes[cloud], rng.normal(size=(records, 3)))
    np.save(folder / f"{records}.npy", centres[cloud] + noise)
    return folder / f"{records}.npy"


def clustering(folder: Path, options: argparse.Namespace) -> None:
    def side(name: str, command: Sequence[object], records: int) -> tuple[dict, str]:
        out = folder / f"{name}-{records}"
        cost = harness.timed([*command, clouds(folder, records), out], out)
        result = dict(np.load(out / RESULT))
        return result, f"{result['seconds']:.2f} s; {words(cost)}"

    command = [sys.executable, "-c", _OUR_CLUSTERING]
    plain, plain_words = side(
        "plain", harness.script("cluster.py", options.seed_step), options.points
    )
    ours, our_words = side("magcat", command, options.points)
    np.testing.assert_allclose(ours["modes"], plain["modes"], atol=1e-2)
    assert adjusted_rand_score(ours["labels"], plain["labels"]) == 1
    print(
        f"Mean shift and Ward, {options.points:,} points in the same {len(ours['modes'])} "
        f"clusters: {verdict(plain['seconds'], ours['seconds'])}\n"
        f"  plain, from one seed in {options.seed_step}, not scaled up: {plain_words}\n"
        f"  magcat, from every seed: {our_words}"
    )
    for records in (50_000, 100_000, 200_000):
        print(f"  magcat on {records:,}: {side('magcat', command, records)[1]}", flush=True)


def ingest(folder: Path, orbits: Iterable[Orbit], names: Sequence[str]) -> None:
    if (folder / names[-1]).exists():
        return
    for orbit in orbits:
        for name in names:
            (folder / "raw" / name).mkdir(parents=True, exist_ok=True)
            write_cdf(folder / "raw" / name, getattr(orbit, name))
    for name in names:
        magcat.ingest(folder / "raw" / name, to=folder / name)
    shutil.rmtree(folder / "raw")


def train(folder: Path, *arguments: object) -> tuple[harness.Timing, ModelFile]:
    model = folder / "magcat" / "model"
    cost = harness.timed(
        harness.magcat("regions", "train", *arguments, "--to", model), model.parent
    )
    return cost, load_model(model)


def training(folder: Path, options: argparse.Namespace) -> None:
    days = to_ns(TAIL_ORBIT[0]) // DAY * DAY + DAY * np.arange(4)
    orbits = (simulate_orbit(iso(day), iso(day + DAY), coverage=0.8) for day in days)
    ingest(folder, orbits, ("peace", "efw"))
    inputs = folder / "peace", "--potential", folder / "efw"
    default, model = train(folder, *inputs)
    print(f"Training on {model.training['records']:,} records\n  the default: {words(default)}")
    paper, model = train(folder, *inputs, "--preset", "paper")
    print(f"  the paper's preset, in full: {words(paper)}", flush=True)

    sources, method = Sources(inputs[:1], None, potential=inputs[2:]), PRESETS["paper"]
    pieces = sources.pieces(time_range(None, None), method.potential_factor)
    grid = Grid(**model.settings["grid"])
    sample = draw_sample(pieces, Eligibility(), SAMPLES, 0, grid, method, map)
    flux, points, out = folder / "flux.npy", folder / "points.npy", folder / "plain"
    np.save(flux, 10 ** sample.records["log_flux"])
    np.save(points, model.arrays["tree_points"])
    cost = harness.timed(harness.script("train.py", flux, points, out), out)
    result = np.load(out / RESULT)
    # Their random numbers differ, but after as many epochs they must have learnt as much.
    ours = model.scores["loss"]["validation"][len(result["losses"]) - 1]
    np.testing.assert_allclose(result["losses"][-1], ours, rtol=0.1)
    rest = cost.processor_seconds - result["timed"].sum()
    plain = rest + result["scaled"].sum()
    print(
        f"  plain: {plain:.0f} s, of which the network takes {result['scaled'][0]:.0f} s (scaled "
        f"from 25 epochs), the mean shift {result['scaled'][1]:.0f} s (scaled from every 50th "
        f"seed) and the rest {rest:.0f} s\n"
        f"  the default is {verdict(plain, default.processor_seconds)}, "
        f"the paper's preset {plain / paper.processor_seconds:.1f}×"
    )


def millions(folder: Path, options: argparse.Namespace) -> None:
    """Each spacecraft's store repeats the records of one thinly covered orbit."""
    inputs: list[object] = []
    for name in SPACECRAFT:
        own = folder / f"{name}-{options.samples}"
        if not (own / "long-efw").exists():
            orbit = simulate_orbit(*TAIL_ORBIT, spacecraft=name, coverage=0.05, faults=False)
            ingest(own, [orbit], ("peace", "efw"))
            for product in ("peace", "efw"):
                records = options.samples // len(SPACECRAFT) * 11 // 10
                lengthen(own / product, own / f"long-{product}", records)
        inputs += [own / "long-peace", "--potential", own / "long-efw"]
    cost, model = train(folder, *inputs, "--samples", options.samples, "--workers", 1)
    print(
        f"Training on {model.training['records']:,} records from {len(SPACECRAFT)} spacecraft, "
        f"with one worker: {words(cost)} (with the pages of the sample's file); "
        f"{len(model.scores['populations'])} populations"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = {part.__name__: part for part in (clustering, training, millions)}
    parser.add_argument("--only", nargs="+", choices=parts, default=["clustering", "training"])
    parser.add_argument(
        "--seed-step", type=int, default=10, help="1 is scikit-learn's default, and takes minutes"
    )
    parser.add_argument("--points", type=int, default=25_000, help="for both sides' clustering")
    parser.add_argument("--samples", type=int, default=2_000_000, help="for `millions`")
    parser.add_argument(
        "--scratch", type=Path, default=Path(tempfile.gettempdir()) / "magcat-benchmarks"
    )
    options = parser.parse_args()
    for name in options.only:
        (options.scratch / name).mkdir(parents=True, exist_ok=True)
        parts[name](options.scratch / name, options)


if __name__ == "__main__":
    main()
