"""The oval model behind scikit-learn's estimator API."""

from functools import partial
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from magcat.errors import MagcatError
from magcat.oval import card
from magcat.oval.default.climatology import Climatology, harmonics_for
from magcat.oval.default.drivers import Drivers, DriverScale, omni_reach
from magcat.oval.default.history import History
from magcat.oval.default.learning import learn
from magcat.oval.default.network import answer
from magcat.oval.default.predictor import Predictor
from magcat.oval.default.questions import (
    AGE_STEPS,
    LATER,
    NEXT_FRAME,
    RECONSTRUCTION,
    Forecast,
    Reconstruction,
)
from magcat.oval.fitted import OvalEstimator
from magcat.oval.frames import (
    FOLDS,
    LONGEST_LEAD,
    SCORED_LEADS,
    clean_frames,
    frame_interval,
    refuse_too_few,
    time_folds,
    well_seen,
)
from magcat.oval.omni import GROUP_OF_VARIABLE, VARIABLES, HourlyOmni
from magcat.oval.scores import held_out_scores
from magcat.times import iso

_FEWEST_A_FOLD, _MOST_EXAMPLES = 30, 300_000


class OvalModel(OvalEstimator):
    """Both boundaries of the oval, with a 90 % band, from OMNI alone or as a forecast.

    `X` is the frames' times (datetime64, or nanoseconds since 1970), and `y` their latitudes as
    (frame, boundary, MLT), poleward first, with NaN for missing points. A point that the frames
    hardly ever have is NaN in every prediction.

    Parameters
    ----------
    omni
        Hourly OMNI for every time that is fitted or predicted, from `omni.hourly_means`.
    harmonics
        Fourier harmonics in MLT of each boundary. By default 2 for circles, and otherwise 4.
    width
        Units in each of the two hidden layers.
    random_state
        Seeds the networks and the examples.

    Attributes
    ----------
    predictor_
        The fitted arrays.
    scores_
        By what was given, scores on blocks of time held out in turn.
    times_
        The times of the frames that it learnt from.
    description_, limits_
        The method and its limits, for the model's card.
    """

    def __init__(
        self,
        omni: HourlyOmni,
        *,
        harmonics: int | None = None,
        width: int = 64,
        random_state: int = 0,
    ) -> None:
        self.omni = omni
        self.harmonics = harmonics
        self.width = width
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        time, latitude = clean_frames(X, y)
        refuse_too_few(time, latitude)
        omni = self._omni_around(time)
        scale = DriverScale.fit(omni, time)
        drivers = Drivers(omni, scale)
        covered = Reconstruction(drivers, time).rows[RECONSTRUCTION]
        if not len(covered):
            raise MagcatError(
                f"OMNI has no magnetic field or AE, AL and AU at the times of the frames, "
                f"{iso(time[0])} to {iso(time[-1])}"
            )
        time, latitude = time[covered], latitude[covered]
        refuse_too_few(time, latitude, " with OMNI")
        time, latitude = clean_frames(time, np.where(well_seen(time, latitude), latitude, np.nan))
        with threadpool_limits(1):  # so that a seed gives the same model on any number of cores
            self._learn(time, latitude, drivers, scale, omni.at(time, "ae"))
        climatology = self.predictor_.climatology
        self.times_ = time
        self.limits_ = card.limits(time, climatology.mean) | _own_limits(self.predictor_)
        self.description_ = {
            "name": "neural networks for the Fourier terms of each boundary and its band",
            "harmonics": len(climatology.basis) // 2,
        }
        return self

    def _omni_around(self, time: np.ndarray) -> HourlyOmni:
        return self.omni.between(*omni_reach(time))

    def _learn(
        self,
        time: np.ndarray,
        latitude: np.ndarray,
        drivers: Drivers,
        scale: DriverScale,
        ae: np.ndarray,
    ) -> None:
        rng, fold = np.random.default_rng(self.random_state), time_folds(time)
        climatology = Climatology.fit(latitude, self.harmonics or harmonics_for(latitude))
        teach = partial(learn, scale=scale, climatology=climatology, width=self.width, rng=rng)
        alone, interval = Reconstruction(drivers, time), frame_interval(time)
        learnt = {RECONSTRUCTION: teach(RECONSTRUCTION, alone, latitude, fold)}

        forecast = partial(Forecast, drivers, History((time, latitude), climatology, interval))
        examples = {
            name: (frame, forecast(time[frame], lead))
            for name, (frame, lead) in _forecast_examples(len(time), interval, rng).items()
        }
        unlearnt = _unlearnt_ages({name: question for name, (_, question) in examples.items()})
        if all(
            np.bincount(fold[frame[question.rows[name]]], minlength=FOLDS).min() >= _FEWEST_A_FOLD
            for name, (frame, question) in examples.items()
        ):
            for name, (frame, question) in examples.items():
                learnt[name] = teach(name, question, latitude[frame], fold[frame])

        def held_out(held: int, time: np.ndarray, lead: int | None) -> np.ndarray:
            members = {name: each.members[held] for name, each in learnt.items()}
            if lead is None:
                return answer(Reconstruction(drivers, time), members, climatology)
            return answer(forecast(time, lead, unlearnt), members, climatology)

        networks = {name: each.network for name, each in learnt.items()}
        self.predictor_ = Predictor(scale, climatology, interval, networks, unlearnt)
        leads = SCORED_LEADS if LATER in learnt else ()
        self.scores_ = held_out_scores((time, latitude), held_out, leads, ae)


def _own_limits(predictor: Predictor) -> dict[str, str]:
    found = {}
    if not predictor.scale.seasonal[0]:
        found["seasons"] = "Training did not go round the year, so the model knows no seasons."
    if lacked := ", ".join(np.array(VARIABLES)[~predictor.scale.known[GROUP_OF_VARIABLE]]):
        found["inputs"] = f"Training lacked {lacked}, which the model therefore ignores."
    if LATER not in predictor.networks:
        found["forecasts"] = "The training frames were too few or too far apart for forecasts."
    return found


def _unlearnt_ages(questions: dict[str, Forecast]) -> tuple[int, ...]:
    ranges = np.concatenate([each.age_range[each.rows[name]] for name, each in questions.items()])
    examples = np.bincount(ranges, minlength=len(AGE_STEPS) + 1)
    return tuple(np.flatnonzero(examples < _FEWEST_A_FOLD).tolist())


def _forecast_examples(
    frames: int, interval: int, rng: np.random.Generator
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each network, the frames to forecast and a lead for each, short ones the likelier."""

    def spread(a_frame: float, longest: int, skew: float) -> tuple[np.ndarray, np.ndarray]:
        count = min(int(a_frame * frames), _MOST_EXAMPLES)
        lead = min(longest, LONGEST_LEAD) * rng.random(count) ** skew
        return np.arange(count) * frames // count, lead.astype(np.int64)

    return {NEXT_FRAME: spread(1.5, 3 * interval, 4), LATER: spread(3, LONGEST_LEAD, 1.5)}
