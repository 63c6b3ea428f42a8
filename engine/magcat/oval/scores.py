"""How near predictions come to observed boundaries, beside the plain baselines."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from magcat.oval.curves import BOUNDARIES, CURVES, MLTS
from magcat.oval.frames import FOLDS, Frames, mean_of, months_of, time_folds
from magcat.times import MINUTE

TOLERANCE = 6 * MINUTE
"""A forecast is scored at a lead only where a whole frame is at most this much older."""
OMNI_ALONE = "OMNI alone"
SEASONS = ("Dec to Feb", "Mar to May", "Jun to Aug", "Sep to Nov")
ACTIVITY = {
    "AE under 100 nT": (0, 100),
    "AE 100 to 300 nT": (100, 300),
    "AE 300 to 600 nT": (300, 600),
    "AE from 600 nT": (600, np.inf),
}

Score = dict[str, Any]


def held_out_scores(
    frames: Frames,
    answer: Callable[[int, np.ndarray, int | None], np.ndarray],
    leads: Iterable[int],
    ae: np.ndarray | None = None,
) -> dict[str, Score]:
    """By what was given, a model's scores on each fold in turn. With `ae`, a `breakdown` too.

    `answer` takes a fold, its times and a lead (None for OMNI alone), and gives the curves of the
    member that never saw that fold.
    """
    time, latitude = frames
    fold, scores = time_folds(time), {}
    means = np.array([mean_of(latitude[fold != held]) for held in range(FOLDS)], np.float32)
    curves = np.empty((len(CURVES), len(time), MLTS), np.float32)
    baselines = {"climatology": means[fold]}
    for lead in (None, *leads):
        for held in range(FOLDS):
            curves[:, fold == held] = answer(held, time[fold == held], lead)
        if lead is not None:
            baselines["persistence"] = persistence(time, latitude, lead)
        if figures := score(curves, latitude, baselines):
            if lead is None and ae is not None:
                figures |= breakdown(curves, latitude, baselines, time, ae)
            scores[OMNI_ALONE if lead is None else lead_name(lead)] = figures
    return scores


def persistence(time: np.ndarray, latitude: np.ndarray, lead: int) -> np.ndarray:
    """For each frame, the last whole one from `lead` earlier; NaN if none is near enough."""
    both = np.isfinite(latitude).any(axis=2).all(axis=1)
    cutoff = time - max(lead, 1)
    last = np.searchsorted(time[both], cutoff, side="right") - 1
    near = last >= 0
    near[near] = cutoff[near] - time[both][last[near]] <= TOLERANCE
    repeated = np.full_like(latitude, np.nan)
    repeated[near] = latitude[both][last[near]]
    return repeated


def score(curves: np.ndarray, observed: np.ndarray, baselines: Mapping[str, np.ndarray]) -> Score:
    """Score `curves` (curve, frame, MLT) and the baselines (frame, boundary, MLT) alike.

    Only points that the observation and every baseline have are asked. Each figure but `frames`
    and `answered` (a share of those) is a pair: poleward, equatorward.
    """
    figures, asked, scored = point_scores(curves, observed, baselines)
    if not scored.any(axis=(0, 2)).all():
        return {}
    frames = int(asked.any(axis=(1, 2)).sum())
    return {
        "frames": frames,
        "answered": round(int(scored.any(axis=(1, 2)).sum()) / frames, 4),
        **{
            name: points.mean(axis=(0, 2), where=scored, dtype=float).round(4).tolist()
            for name, points in figures.items()
        },
    }


def point_scores(
    curves: np.ndarray, observed: np.ndarray, baselines: Mapping[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Each figure as (frame, boundary, MLT), the points asked, and those of them answered."""
    value, lower, upper = np.moveaxis(curves.reshape(3, 2, *curves.shape[1:]), 1, 2)
    asked = np.isfinite(observed)
    for baseline in baselines.values():
        asked &= np.isfinite(baseline)
    figures = {
        "mae": np.abs(value - observed),
        "bias": value - observed,
        "in_band": (lower <= observed) & (observed <= upper),
        "band_width": upper - lower,
        **{name: np.abs(baseline - observed) for name, baseline in baselines.items()},
    }
    return figures, asked, asked & np.isfinite(value)


def breakdown(
    curves: np.ndarray,
    observed: np.ndarray,
    baselines: Mapping[str, np.ndarray],
    time: np.ndarray,
    ae: np.ndarray,
) -> Score:
    """The figures of `score` for each MLT (None where there is no point), season and activity."""

    def by(groups: Mapping[str, np.ndarray]) -> dict[str, Score]:
        scores = {
            group: score(
                curves[:, rows], observed[rows], {name: b[rows] for name, b in baselines.items()}
            )
            for group, rows in groups.items()
            if rows.any()
        }
        return {group: each for group, each in scores.items() if each}

    def by_mlt(points: np.ndarray) -> dict[str, list[float | None]]:
        means = np.ma.masked_array(points, ~scored).mean(axis=0, dtype=float).round(3)
        return dict(zip(BOUNDARIES, means.tolist(), strict=True))

    figures, _, scored = point_scores(curves, observed, baselines)
    season = (months_of(time) + 1) % 12 // 3
    return {
        "by_mlt": {name: by_mlt(points) for name, points in figures.items()},
        "by_season": by({name: season == number for number, name in enumerate(SEASONS)}),
        "by_activity": by({name: (a <= ae) & (ae < b) for name, (a, b) in ACTIVITY.items()}),
    }


def score_table(scores: Mapping[str, Score]) -> list[str]:
    """Scores by what was given, as aligned lines of text."""

    def pair(figures: list[float] | None, style: str) -> str:
        return " / ".join(format(figure, style) for figure in figures) if figures else "-"

    rows = [["given", "frames", "answered", "MAE", "climatology", "persistence", "in band"]]
    for given, each in scores.items():
        errors = [pair(each.get(name), ".3f") for name in ("mae", "climatology", "persistence")]
        counts = [f"{each['frames']:,}", f"{each['answered']:.1%}"]
        rows.append([given, *counts, *errors, pair(each["in_band"], ".1%")])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    return [*lines, f"errors in degrees of latitude, {' / '.join(BOUNDARIES)}"]


def lead_name(lead: int) -> str:
    return f"{lead // MINUTE} min ahead" if lead else "next frame"
