"""Score the oval model on real boundaries later than its training, beside plain baselines.

    python benchmarks/oval_accuracy.py DATA_FOLDER [--seed 0]

DATA_FOLDER holds NASA's hourly OMNI for 2000 to 2002 in `omni/`, and the British Antarctic
Survey's circles from IMAGE in `boundaries/`.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import magcat
from magcat.modelfile import load_model
from magcat.oval.curves import BOUNDARIES, CURVES
from magcat.oval.default.predictor import Predictor
from magcat.oval.omni import GROUPS, hourly_means
from magcat.oval.scores import lead_name, persistence, score, score_table
from magcat.store import open_store
from magcat.times import DAY, HOUR, MINUTE, time_range, to_ns

TRAINING_STOP, TEST = "2001-12-01", {"start": "2001-12-03", "stop": "2002-04-01"}
LEAD_MINUTES = (*range(0, 22, 2), 30, 45, 60, 90, 120)
GAPS = {
    "no plasma": ("speed", "density"),
    "no solar wind": ("field", "speed", "density"),
    "no AE, AL, AU": ("electrojets",),
    "no ground index": ("electrojets", "polar_cap", "ring_current"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        report(options.data, Path(scratch), options.seed)


def report(data: Path, scratch: Path, seed: int) -> None:
    omni, boundaries, model = scratch / "omni", scratch / "boundaries", scratch / "model"
    magcat.ingest([data / "omni/omni2_*.dat"], to=omni, workers=1)
    magcat.ingest([data / "boundaries/image_*"], to=boundaries, workers=1)
    began = time.process_time()
    print(magcat.oval.train(boundaries, omni=omni, to=model, stop=TRAINING_STOP, seed=seed))
    print(f"  {time.process_time() - began:.0f} s of processor time")

    frames = open_store(boundaries).select().read(BOUNDARIES)
    times, latitude = frames["time"], np.stack([frames[name] for name in BOUNDARIES], axis=1)
    first, end = time_range(**TEST)
    period = (times >= first) & (times < end)
    whole = np.isfinite(latitude[period]).all(axis=(1, 2))
    observed = latitude[period][whole]
    mean = np.nanmean(latitude[times < to_ns(TRAINING_STOP)], axis=0, dtype=float)
    climatology = np.broadcast_to(mean, observed.shape)

    def scored(rows: dict[str, np.ndarray], **baselines: np.ndarray) -> dict:
        curves = np.stack([rows[name][whole] for name in CURVES])
        return score(curves, observed, {"climatology": climatology, **baselines})

    def catalog(name: str, **forecast: object) -> dict[str, np.ndarray]:
        inputs = {"model": model, "times": boundaries, "workers": 1}
        magcat.oval.predict(omni, to=scratch / name, **inputs, **TEST, **forecast)
        return open_store(scratch / name).select().read()

    scores = {"OMNI alone": scored(catalog("alone"))}
    wind, predictor = (
        open_store(omni).select().read(),
        Predictor.from_arrays(load_model(model).arrays),
    )
    for gap, groups in GAPS.items():
        hidden = {name for group in groups for name in GROUPS[group]}
        left = {name: values for name, values in wind.items() if name not in hidden}
        hourly = hourly_means([left], HOUR, first - 2 * DAY, end + DAY)
        scores[f"  {gap}"] = scored(next(predictor.rows([times[period]], hourly)))
    for minutes in LEAD_MINUTES:
        rows = catalog(f"lead-{minutes}", boundaries=boundaries, lead=f"{minutes}min")
        repeated = persistence(times, latitude, minutes * MINUTE)[period][whole]
        scores[lead_name(minutes * MINUTE)] = scored(rows, persistence=repeated)

    print(f"On the {len(observed):,} frames with both boundaries from {TEST['start']} on:")
    print(*score_table(scores), sep="\n")
    for given, figures in scores.items():
        line = f"{given}: band {figures['band_width'][0]:.2f} / {figures['band_width'][1]:.2f} wide"
        if "persistence" in figures:
            gain = 1 - np.divide(figures["mae"], figures["persistence"])
            line += f", {gain[0]:.1%} / {gain[1]:.1%} better than persistence"
        print(line)


if __name__ == "__main__":
    main()
