"""Every method trained and tested on the same frames (the paper's Table 2 and Figure 4)."""

from typing import NamedTuple

import numpy as np

from magcat.errors import MagcatError
from magcat.oval.curves import CURVES
from magcat.oval.experiments.bootstrap import block_sums, blocks_of
from magcat.oval.experiments.study import SPLITS, Study
from magcat.oval.experiments.trials import PAPER_GOAL, Arrays
from magcat.oval.frames import mean_of
from magcat.oval.methods import PRESETS
from magcat.oval.methods.estimator import PresetModel
from magcat.oval.methods.presets import PRESET_TABLE
from magcat.oval.scores import OMNI_ALONE
lazy from magcat.oval.default.estimator import OvalModel

PREVIOUS_FRAME = "previous frame"
GIVEN = (PREVIOUS_FRAME, OMNI_ALONE)
DEFAULT, TUNED = "magcat's default", "Han 2020, tuned"


class Entry(NamedTuple):
    """One method on one split of all the frames."""

    title: str
    preset: str
    split: str
    hidden: int | None = None
    error_goal: float | None = None
    spread: float | None = None

    def run(self, study: Study) -> Arrays:
        """For each of `GIVEN`, `block_sums` and an example; or why the method cannot be trained."""
        train, test = study.split(self.split, study.time)
        try:
            model = self._model(study).fit(study.time[train], study.latitude[train])
        except MagcatError as error:
            return _reason(error)
        test &= study.complete
        time, observed = study.time[test], study.latitude[test]
        mean = mean_of(study.latitude[train])
        # Among the best seen, and chosen without regard to any method's error.
        points = np.isfinite(observed).sum(axis=(1, 2))
        shown = np.random.default_rng(study.seed).choice(np.flatnonzero(points == points.max()))
        block, results = blocks_of(time), {"time": time[[shown]], "observed": observed[shown]}
        for given in self._given():
            frames = (study.time, study.latitude) if given == PREVIOUS_FRAME else None
            try:
                rows = model.catalog(time, frames)
            except MagcatError as error:  # too few frames follow each other to learn a forecast
                results |= _reason(error)
                continue
            value, low, high = np.split(np.stack([rows[name] for name in CURVES], 1), 3, axis=1)
            unscored = 0 * (value - observed)
            measures = {
                "mae": value - observed,
                "climatology": mean - observed + unscored,
                "in_band": ((low <= observed) & (observed <= high)) + unscored,
                "answered": np.isfinite(value) + 0 * observed,
            }
            results |= {f"{given} {name}": block_sums(v, block) for name, v in measures.items()}
            results[f"{given} example"] = value[shown]
        return results

    def _given(self) -> tuple[str, ...]:
        if self.preset == "persistence":
            return (PREVIOUS_FRAME,)
        forecasts = self.preset == "default" or PRESET_TABLE[self.preset].previous
        return GIVEN if forecasts else (OMNI_ALONE,)

    def _model(self, study: Study) -> PresetModel | OvalModel:
        if self.preset == "default":
            return OvalModel(study.hourly, random_state=study.seed)
        return PresetModel(
            study.omni,
            preset=self.preset,
            hidden=self.hidden,
            error_goal=self.error_goal,
            spread=self.spread,
            longest_lead=0,
            random_state=study.seed,
        )


def _reason(error: MagcatError) -> Arrays:
    return {"reason": np.frombuffer(str(error).encode(), np.uint8)}


def entries(hidden: int, spread: float) -> list[Entry]:
    """The methods, with the settings that tuning found for the paper's."""
    methods = [
        Entry(DEFAULT, "default", ""),
        Entry("Han 2020, error goal 4", "paper", "", error_goal=PAPER_GOAL),
        Entry(TUNED, "paper", "", hidden=hidden, spread=spread),
        *(Entry(PRESET_TABLE[name].title, name, "") for name in PRESETS if name != "paper"),
    ]
    return [method._replace(split=split) for method in methods for split in SPLITS]
