"""Each step that takes `--device`, on the processor and on a GPU. The data are synthetic."""

import shutil
from pathlib import Path

import numpy as np

import classify
import harness
import magcat
from magcat.simulate import simulate_wind, write_circles, write_omni2

DEVICES = "cpu", "cuda"


def race(name: str, words: list[object], folder: Path, repeats: int) -> list[Path]:
    outputs = [folder / f"{name}-{device}" for device in DEVICES]
    for device, output in zip(DEVICES, outputs, strict=True):
        command = harness.magcat(*words, "--to", output, "--device", device)
        seconds = min(harness.timed(command, output).seconds for _ in range(repeats))
        print(f"{name}, {device}: {seconds:.1f} s", flush=True)
    return outputs


def differences(name: str, outputs: list[Path]) -> None:
    first, second = (magcat.open(output)[name].values.astype(float) for output in outputs)
    differing = ~np.isclose(first, second, rtol=0, atol=0, equal_nan=True)
    largest = np.nanmax(np.abs(first - second))
    print(f"  {name}: {differing.sum():,} of {first.size:,} differ, by at most {largest:.2g}")


def main() -> None:
    options = harness.options(__doc__)
    small, large = (options.scratch / "classify" / size for size in ("small", "large"))
    folder = options.scratch / "gpu"
    shutil.rmtree(folder, ignore_errors=True)
    classify.make_stores(small, classify.SMALL)
    print(f"{classify.make_stores(large, options.records):,} distributions")
    words = ["regions", "train", small / "peace", "--potential", small / "efw"]
    model, _ = race("regions-train", words, folder, options.repeats)

    words = ["regions", "classify", large / "peace", "--potential", large / "efw", "--model", model]
    catalogs = race("regions-classify", words, folder, options.repeats)
    differences("population", catalogs)
    differences("embedding", catalogs)

    omni, circles = folder / "omni", folder / "circles"
    wind = simulate_wind("2000-01-01", "2003-01-01")
    magcat.ingest(write_omni2(folder / "raw", wind), to=omni)
    magcat.ingest(write_circles(folder / "raw", wind), to=circles)
    words = ["oval", "train", circles, "--omni", omni, "--stop", "2001-01-01"]
    race("oval-train", words, folder, options.repeats)

    words = ["oval", "predict", omni]
    differences("poleward", race("oval-predict", words, folder, options.repeats))


if __name__ == "__main__":
    main()
