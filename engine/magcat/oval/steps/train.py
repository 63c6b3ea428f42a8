"""The train step: stores of boundaries and OMNI in, a model out."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from magcat.errors import MagcatError, suggest
from magcat.files import Location
from magcat.modelfile import ModelFile, kept_model, save_model
from magcat.oval import card
from magcat.oval.default import DEFAULT
from magcat.oval.default.drivers import omni_reach
from magcat.oval.methods import PRESETS
from magcat.oval.scores import score_table
from magcat.oval.steps.stores import (
    credit_of,
    credits,
    naming,
    open_boundaries,
    open_omni,
    read_omni,
    read_omni_records,
    training_frames,
)
from magcat.runtime import step_with
from magcat.store import Selection, Snapshot
from magcat.times import Range, Time, iso, time_range
lazy from magcat.oval.default.estimator import OvalModel
lazy from magcat.oval.methods.estimator import PresetModel

_GEOMETRY = ("coordinate_system", "emission_height_km")


@dataclass(frozen=True)
class Trained:
    model: Location
    kept: bool
    """Whether a model already there was left as it was."""
    synthetic: bool
    preset: str
    frames: int
    first: str
    last: str
    validation: str
    limits: dict[str, str]
    scores: dict[str, Any]

    def __str__(self) -> str:
        title = f"{'synthetic ' * self.synthetic}oval model ({self.preset})"
        lines = [f"{self.model}: {title} from {self.frames:,} frames, {self.first} to {self.last}"]
        lines += ["kept as it was; pass --retrain to train it again"] * self.kept
        lines += [f"on the training period, in {self.validation}:"]
        return "\n  ".join([*lines, *score_table(self.scores), *self.limits.values()])


@step_with("device")
def train(
    boundaries: Location,
    *,
    omni: Location,
    to: Location,
    preset: str = DEFAULT,
    start: Time = None,
    stop: Time = None,
    harmonics: Annotated[int | None, Field(ge=1, le=8)] = None,
    hidden: Annotated[int | None, Field(ge=1, le=1024)] = None,
    error_goal: Annotated[float | None, Field(gt=0, allow_inf_nan=False)] = None,
    spread: Annotated[float | None, Field(ge=0.1, le=100)] = None,
    notes: list[str] | None = None,
    seed: Annotated[int, Field(ge=0)] = 0,
    retrain: bool = False,
) -> Trained:
    """Train a model of the auroral oval, for use from OMNI alone and as a forecast.

    Parameters
    ----------
    boundaries
        A store of observed boundaries.
    omni
        A store of hourly, 5-minute or 1-minute OMNI that covers them.
    to
        The model file to write.
    preset
        default; paper, the network of Han et al.; or a baseline: backprop, yang, persistence,
        climatology, hu2017, starkov1994 or carbary2005.
    start
        Train on frames from this time (UTC).
    stop
        Train on frames before this time.
    harmonics
        For default: Fourier harmonics in MLT of each boundary. 2 for circles, and otherwise 4.
    hidden
        For paper and backprop: units in a hidden layer, by default 32.
    error_goal
        For paper: the mean squared error, in square degrees, at which its network stops growing.
        By default it is chosen on held-out blocks.
    spread
        For paper: the width of its Gaussians, in RMS radii of their inputs, by default 4.
    notes
        Limits of the data, for the model's card.
    seed
        The same seed and data give the same model.
    retrain
        Replace a model that is already there, instead of keeping it.
    """
    wanted, preset = time_range(start, stop), preset.lower()
    if preset not in (presets := (DEFAULT, *PRESETS)):
        raise MagcatError(f"there is no preset {preset!r}; {suggest(preset, presets)}")
    if preset == DEFAULT and (hidden or error_goal or spread):
        raise MagcatError("hidden, error_goal and spread are not settings of the default preset")
    if preset != DEFAULT and harmonics:
        raise MagcatError("harmonics is a setting of the default preset only")
    observed, wind = open_boundaries(boundaries), open_omni(omni)
    settings = {
        "preset": preset,
        "harmonics": harmonics,
        "hidden": hidden,
        "error_goal": error_goal,
        "spread": spread,
        "seed": seed,
        "start": start and iso(wanted[0]),
        "stop": stop and iso(wanted[1]),
        "boundaries": observed.schema.title,
        "synthetic_omni": wind.schema.synthetic,
    }
    model = kept = kept_model(to, "oval", settings, retrain)
    if model is None:
        model = _fit(observed, wind, wanted, settings, notes or [])
        save_model(to, model)
    shown = ("frames", "first", "last", "validation", "limits")
    facts = {name: model.training[name] for name in shown}
    return Trained(to, kept is not None, model.synthetic, preset, scores=model.scores, **facts)


def _fit(
    observed: Snapshot, wind: Snapshot, wanted: Range, settings: dict[str, Any], notes: list[str]
) -> ModelFile:
    time, latitude = training_frames(observed, wind, wanted)
    around = omni_reach(time)
    estimator = _estimator(wind.select(*around), settings)
    with naming(f"{observed.root} with {wind.root}"):
        estimator.fit(time, latitude)
    time, method = estimator.times_, estimator.description_
    limits = {f"note {number}": note for number, note in enumerate(notes, 1)}
    attrs = observed.schema.attrs
    # Stores are named by product and files, never by path, since a model is made to be passed on.
    training = {
        "method": method,
        "frames": len(time),
        "first": iso(time[0]),
        "last": iso(time[-1]),
        "boundaries": {"product": observed.schema.title, "files": observed.source_names(*wanted)}
        | {name: attrs[name] for name in _GEOMETRY if name in attrs},
        "omni": {"product": wind.schema.title, "files": wind.source_names(*around)},
        "credit": credits(credit_of(observed), credit_of(wind), method.get("credit")),
        "validation": card.validation(time),
        "limits": limits | estimator.limits_,
    }
    synthetic = observed.schema.synthetic or wind.schema.synthetic
    arrays = estimator.predictor_.to_arrays()
    return ModelFile("oval", arrays, settings, training, estimator.scores_, synthetic)


def _estimator(wind: Selection, settings: dict[str, Any]) -> Any:
    if settings["preset"] == DEFAULT:
        return OvalModel(
            read_omni(wind), harmonics=settings["harmonics"], random_state=settings["seed"]
        )
    chosen = {name: settings[name] for name in ("preset", "hidden", "error_goal", "spread")}
    return PresetModel(read_omni_records(wind), **chosen, random_state=settings["seed"])
