"""The paper's model and the baselines behind the same estimator API as `OvalModel`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from magcat.errors import MagcatError, suggest
from magcat.oval import card
from magcat.oval.fitted import OvalEstimator
from magcat.oval.frames import (
    FOLDS,
    LONGEST_LEAD,
    SCORED_LEADS,
    STALE,
    clean_frames,
    frame_interval,
    mean_of,
    refuse_too_few,
    time_folds,
    well_seen,
)
from magcat.oval.methods.band import fit_band
from magcat.oval.methods.predictor import PresetPredictor, Stage
from magcat.oval.methods.presets import PRESET_TABLE
from magcat.oval.methods.previous import (
    POINTS,
    Previous,
    previous_moment,
)
from magcat.oval.methods.records import PAPER_PARAMETERS, OmniRecords, with_stand_in
from magcat.oval.methods.regressors import Persistence, Regressor
from magcat.oval.omni import widened
from magcat.oval.scores import held_out_scores
from magcat.oval.status import Status
from magcat.times import MINUTE, iso

_AGE_EDGES = (*(minutes * MINUTE for minutes in (6, 15, 40, 80)), LONGEST_LEAD + STALE)
_FEWEST_A_FOLD, _MOST_EXAMPLES = 20, 16_000


def parameters_for(preset: str, omni: OmniRecords, time: np.ndarray) -> tuple[str, ...]:
    """The OMNI variables that a preset is given, for frames at these times."""
    wanted, present = PRESET_TABLE[preset].parameters, omni.present(time)
    found = tuple(name for name in with_stand_in(wanted, present) if name in present)
    if len(found) < (1 if wanted == PAPER_PARAMETERS else len(wanted)):
        raise MagcatError(
            f"{preset} needs {', '.join(name for name in wanted if name not in found)}, which OMNI "
            f"lacks at the times of the frames, {iso(time[0])} to {iso(time[-1])}"
        )
    return found


class PresetModel(OvalEstimator):
    """One of `PRESETS`, with a 90 % band, from OMNI alone or as a forecast.

    `X`, `y`, the methods and the attributes are as for `OvalModel`.

    Parameters
    ----------
    omni
        OMNI for every time that is fitted or predicted.
    preset
        The paper's model, or a baseline.
    hidden, error_goal, spread
        Settings of the preset's regressor, where it has them. None leaves its default.
    longest_lead
        In nanoseconds. Each range of leads has a regressor of its own, so fewer train sooner.
    random_state
        Seeds the networks and the examples.
    """

    def __init__(
        self,
        omni: OmniRecords,
        *,
        preset: str = "paper",
        hidden: int | None = None,
        error_goal: float | None = None,
        spread: float | None = None,
        longest_lead: int = LONGEST_LEAD,
        random_state: int = 0,
    ) -> None:
        self.omni = omni
        self.preset = preset
        self.hidden = hidden
        self.error_goal = error_goal
        self.spread = spread
        self.longest_lead = longest_lead
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        regressor = self._regressor()
        time, latitude = clean_frames(X, y)
        refuse_too_few(time, latitude)
        parameters = parameters_for(self.preset, self.omni, time)
        values = self.omni.at(time, parameters)
        low, high = self._range(parameters, values)
        covered = ((low <= values) & (values <= high)).all(axis=1)
        time, latitude = time[covered], latitude[covered]
        refuse_too_few(time, latitude, f" with all of {', '.join(parameters)} in range")
        latitude = np.where(well_seen(time, latitude), latitude, np.nan)
        mean = mean_of(latitude)
        edges = _age_edges(frame_interval(time), self.longest_lead)
        blank = PresetPredictor(
            self.preset, parameters, self.omni.cadence, low, high, mean.ravel(), edges, stages={}
        )
        with threadpool_limits(1):  # so that a seed gives the same model on any number of cores
            self._learn(blank, regressor, time, latitude)
        self.times_, self.limits_ = time, card.limits(time, mean)
        return self

    @property
    def description_(self) -> dict[str, Any]:
        preset, used = PRESET_TABLE[self.preset], self.predictor_.parameters
        facts: dict[str, Any] = {"name": preset.title, "credit": preset.credit}
        facts["parameters"] = list(used)
        facts["absent"] = [name for name in preset.parameters if name not in used]
        stages = self.predictor_.stages
        if self.preset == "paper":
            arrays = stages[1 if 1 in stages else 0].regressor.arrays_
            facts["error_goal"] = self.error_goal or round(float(arrays["training_error"][0]), 3)
            facts["centres"] = len(arrays["centres"])
        return facts

    def _regressor(self) -> Regressor:
        if self.preset not in PRESET_TABLE:
            raise MagcatError(f"no preset {self.preset!r}; {suggest(self.preset, PRESET_TABLE)}")
        regressor = PRESET_TABLE[self.preset].regressor()
        for name in ("hidden", "error_goal", "spread", "random_state"):
            value = getattr(self, name)
            if value is not None and name in regressor.get_params():
                regressor.set_params(**{name: value})
            elif value is not None and name != "random_state":
                raise MagcatError(f"the preset {self.preset} has no setting {name}")
        return regressor

    def _range(self, names: tuple[str, ...], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if valid := PRESET_TABLE[self.preset].valid:
            low, high = np.array([valid[name] for name in names], float).T
            return low, high
        return widened(np.nanmin(values, axis=0), np.nanmax(values, axis=0))

    def _learn(
        self, blank: PresetPredictor, regressor: Regressor, time: np.ndarray, latitude: np.ndarray
    ) -> None:
        rng, fold = np.random.default_rng(self.random_state), time_folds(time)
        previous, interval = Previous(time, latitude, blank.mean), frame_interval(time)
        edges, stages = [0, *blank.age_edges], {}
        members: list[dict[int, Stage]] = [{} for _ in range(FOLDS)]
        for number in range(isinstance(regressor, Persistence), len(edges)):
            frame = np.sort(rng.permutation(len(time))[:_MOST_EXAMPLES])
            lead = np.zeros(len(frame), np.int64)
            if number > 1:  # the first forecast is the paper's: of the next frame
                longest = min(edges[number], LONGEST_LEAD)
                lead = rng.integers(max(edges[number - 1] - interval, 0), longest, len(frame))
            posed = blank.pose(time[frame], self.omni, previous if number else None, lead)
            own = (posed.stage == number) & (posed.status == Status.OK)
            folds = fold[frame[own]]
            if number and np.bincount(folds, minlength=FOLDS).min() < _FEWEST_A_FOLD:
                break
            X, y = posed.inputs[own], latitude[frame[own]].reshape(-1, POINTS).astype(float)
            fitted = [clone(regressor).fit(X[folds != k], y[folds != k]) for k in range(FOLDS)]
            errors = y.copy()
            for held, member in enumerate(fitted):
                errors[folds == held] -= member.predict(X[folds == held])
            stages[number] = Stage(clone(regressor).fit(X, y), fit_band(errors, posed.stale[own]))
            for held, member in enumerate(fitted):
                members[held][number] = stages[number]._replace(regressor=member)
        if not stages:
            raise MagcatError(f"the frames lie too far apart for {self.preset}")
        whole = replace(blank, age_edges=blank.age_edges[: max(stages)], stages=stages)

        def held_out(held: int, time: np.ndarray, lead: int | None) -> np.ndarray:
            posed = whole.pose(time, self.omni, None if lead is None else previous, lead or 0)
            return replace(whole, stages=members[held]).answer(posed)

        leads = [lead for lead in SCORED_LEADS if lead < whole.age_edges.max(initial=0)]
        self.predictor_, self.scores_ = whole, held_out_scores((time, latitude), held_out, leads)


def _age_edges(interval: int, longest_lead: int) -> np.ndarray:
    """Ranges of the previous boundary's age, in each of which it tells about as much."""
    first = previous_moment(interval)
    edges = np.array([first, *(edge for edge in _AGE_EDGES if edge > 1.3 * first)])
    return edges[: np.searchsorted(edges, longest_lead, side="right") + 1]
