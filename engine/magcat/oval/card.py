"""What a user of a trained model must know: its limits, in words."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from magcat.oval.curves import BOUNDARIES
from magcat.oval.frames import FOLDS, block_length
from magcat.times import DAY, HOUR

_LEAKY_BLOCK = DAY


def limits(time: np.ndarray, mean_oval: np.ndarray) -> dict[str, str]:
    """By topic, those that follow from the training frames."""
    found = {}
    for name, mean in zip(BOUNDARIES, mean_oval, strict=True):
        if unseen := _ranges(np.flatnonzero(np.isnan(mean)).tolist()):
            lost = ", and so are the area and flux of the cap" * (name == "poleward")
            found[name] = (
                f"Training hardly saw the {name} boundary at {unseen} MLT. It is NaN there{lost}."
            )
    if block_length(time) < _LEAKY_BLOCK:
        found["scores"] = (
            "The scores and the band may flatter the model: on so few hours, the blocks held out "
            "are short and lie close to those trained on."
        )
    return found


def validation(time: np.ndarray) -> str:
    """How the scores were made."""
    return f"blocks of {block_length(time) // HOUR} h in {FOLDS} folds, each held out in turn"


def _ranges(numbers: Iterable[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
