"""The experiments step: stores in, one file of results out."""

import json
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from magcat.errors import DamagedError
from magcat.files import Location
from magcat.modelfile import ModelFile, load_model
from magcat.oval.default.drivers import omni_reach
from magcat.oval.experiments import KIND
from magcat.oval.frames import FEWEST_FRAMES
from magcat.oval.steps import stores
from magcat.runtime import ON_WORKERS, step_with
from magcat.times import Time, time_range, to_ns
lazy from magcat.oval.experiments.study import Study
lazy from magcat.oval.steps.experiment_work import Work


@dataclass(frozen=True)
class Experimented:
    results: Location
    synthetic: bool
    frames: int
    sample: int
    parameters: list[str]
    test_start: str
    done: int
    kept: int
    """Pieces of work that an earlier run had finished."""
    failed: list[str]
    untrained: dict[str, str]
    """Why each method that the comparison lacks could not be trained."""
    methods: list[dict[str, Any]]
    """The comparison of methods, a record for each boundary."""

    def __str__(self) -> str:
        lines = [
            f"{self.results}: experiments on {self.frames:,} {'synthetic ' * self.synthetic}"
            f"frames, with a sample of {self.sample:,}",
            f"{self.done} pieces of work done, and {self.kept} kept from before",
            f"OMNI parameters: {', '.join(self.parameters)}",
            *(f"failed: {cause}" for cause in self.failed),
            *(f"left out: {method}, as {why}" for method, why in self.untrained.items()),
        ]
        if self.methods:
            lines.append(f"MAE in degrees, poleward / equatorward, tested from {self.test_start}:")
        for one, other in zip(self.methods[::2], self.methods[1::2], strict=True):
            if one["split"] == "by time" and one["mae"] is not None and other["mae"] is not None:
                lines.append(
                    f"  {one['given']:16}{one['method']:24}{one['mae']:.3f} / {other['mae']:.3f}"
                    f"  ({one['answered']:.0%} answered)"
                )
        return "\n  ".join(lines)


@step_with(*ON_WORKERS)
def experiments(
    boundaries: Location,
    *,
    omni: Location,
    to: Location,
    start: Time = None,
    stop: Time = None,
    test_start: Time = None,
    frames: Annotated[int, Field(ge=FEWEST_FRAMES, le=200_000)] = 3842,
    splits: Annotated[int, Field(ge=1, le=1000)] = 100,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Experimented:
    """Run the experiments of Han et al. (2020). `magcat report` draws their figures and tables.

    Parameters
    ----------
    boundaries
        A store of observed boundaries.
    omni
        A store of hourly, 5-minute or 1-minute OMNI that covers them.
    to
        The file of results, such as experiments.safetensors. A rerun keeps the work that is in it.
    start
        Use frames from this time (UTC).
    stop
        Use frames before this time.
    test_start
        The split by time tests from here on, and trains up to two days before. By default it tests
        the last 22 % of the frames, the paper's share.
    frames
        The size of the sample for the sweeps and Experiments 4 and 5. The paper had 3,842.
    splits
        Random splits in the sweeps. Experiments 4 and 5 use a tenth as many.
    seed
        The same seed and data give the same results.
    """
    earlier = _earlier(to)
    observed, wind = stores.open_boundaries(boundaries), stores.open_omni(omni)
    seen = stores.training_frames(observed, wind, time_range(start, stop))
    around = wind.select(*omni_reach(seen[0]))
    records, hourly = stores.read_omni_records(around), stores.read_omni(around)
    with stores.naming(f"{boundaries} with {omni}"):
        study = Study.prepare(seen, records, hourly, to_ns(test_start), frames, seed)
    settings = {"fingerprint": study.fingerprint(), "splits": splits, "seed": seed}
    training: dict[str, Any] = study.describe() | {
        "boundaries": observed.schema.title,
        "omni": wind.schema.title,
        "credit": stores.credits(stores.credit_of(observed), stores.credit_of(wind)),
    }
    synthetic = observed.schema.synthetic or wind.schema.synthetic
    same = earlier and earlier.settings["fingerprint"] == settings["fingerprint"]
    finished = earlier.arrays if earlier and same else {}
    work = Work(to, ModelFile(KIND, finished, settings, training, synthetic=synthetic), study)
    work.finish()
    methods = "[]" if work.failed else work.results.methods().round(4).to_json(orient="records")
    return Experimented(
        to,
        synthetic,
        **{name: training[name] for name in ("frames", "sample", "parameters", "test_start")},
        done=work.done,
        kept=work.kept,
        failed=work.failed,
        untrained={} if work.failed else work.results.untrained(),
        methods=json.loads(methods),
    )


def _earlier(path: Location) -> ModelFile | None:
    """Earlier results. Any other file at the path is refused, before any work."""
    try:
        return load_model(path, KIND) if path.exists() else None
    except DamagedError as error:
        raise DamagedError(f"{error}; delete it to run the experiments again") from None
