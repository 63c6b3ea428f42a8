"""The step that judges an existing model against a reference."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import Field

from magcat.errors import MagcatError
from magcat.files import Location
from magcat.modelfile import ModelFile, load_model
from magcat.regions import settings as choices
from magcat.regions.compatibility import check_domain, check_model
from magcat.regions.domain import has_domain
from magcat.regions.renaming import model_names
from magcat.regions.results import Evaluated
from magcat.regions.steps.inputs import KIND
from magcat.runtime import ON_WORKERS, step_with
from magcat.runtime.ledger import Ledger
from magcat.times import Duration, Time, time_range
lazy from magcat.regions.drawing import Eligibility, draw_sample
lazy from magcat.regions.evaluation.judging import judge, own_regions, training_blocks
lazy from magcat.regions.regridding import Grid
lazy from magcat.regions.steps.sources import Sources, read_pieces, run_checks

LEAST_RECORDS = 100


@step_with(*ON_WORKERS)
def evaluate(
    stores: Annotated[list[Location], Field(min_length=1)],
    *,
    model: Location,
    reference: Annotated[list[Location], Field(min_length=1)],
    potential: list[Location] | None = None,
    position: list[Location] | None = None,
    field: list[Location] | None = None,
    moments: list[Location] | None = None,
    start: Time = None,
    stop: Time = None,
    samples: Annotated[int, Field(ge=LEAST_RECORDS, le=choices.SAMPLES)] = choices.SAMPLES,
    min_interval: Duration = "0s",
    to: Location | None = None,
) -> Evaluated:
    """Score a model against a reference, on the days that it was not trained on.

    Parameters
    ----------
    stores
        Stores of distributions, on any number of spacecraft.
    model
        A model from `regions train`. It is not changed.
    reference
        An ECLAT or GRMB store for each spacecraft, or one CSV of intervals.
    potential
        A store of the potential for each spacecraft, if the model was trained with one.
    position
        A store of the position for each spacecraft. Records outside the domain are left out.
    field
        A store of the magnetic field for each spacecraft, for the beta baseline.
    moments
        Stores of ion and of electron moments for each spacecraft, for the beta baseline.
    start
        Judge from this time (UTC).
    stop
        Judge up to this time, which is excluded.
    samples
        The most records to judge, drawn from the whole period.
    min_interval
        Judge only the reference's stays of this long in one region.
    to
        Also write the scores to this .json file.
    """
    if to is not None:
        if to.suffix.lower() != ".json":
            raise MagcatError(f"{to}: the scores are JSON, so its name must end in .json")
        Ledger.of(to).require([to])
    trained, wanted = load_model(model, KIND), time_range(start, stop)
    method, grid = choices.method_of(trained.settings), Grid(**trained.settings["grid"])
    sources = Sources(
        stores, reference, potential=potential, position=position, field=field, moments=moments
    )
    check_model(model, trained.settings, sources.data[0], bool(potential))
    check_domain(model, trained.arrays, "position" in sources.companions[0])
    pieces = sources.pieces(wanted, method.potential_factor)
    try:
        unseen = training_blocks(trained, sources.spans(wanted))
    except MagcatError as error:
        raise MagcatError(f"{model}: {error}") from error
    domain = {name: array for name, array in trained.arrays.items() if name.startswith("domain_")}
    rule = Eligibility(
        sources.long_stays(min_interval),
        unseen,
        domain if has_domain(domain) else None,
        LEAST_RECORDS,
    )
    with sources.blamed():
        sample = draw_sample(pieces, rule, samples, 0, grid, method, read_pieces)
        known = own_regions(trained, {name for each in sources.references for name in each.regions})
        regions = sources.add_truth(sample.records, known)
        scores = judge(trained, sample, regions, bool(known), unseen[0], run_checks)

    result = Evaluated(
        model=model,
        model_digest=trained.digest,
        synthetic=trained.synthetic or sources.synthetic,
        reference=[each.describe() for each in sources.distinct_references],
        populations=_population_names(trained),
        left_out=sample.left_out,
        evaluation=scores,
    )
    if to is not None:
        with TemporaryDirectory(prefix="magcat-") as folder:
            draft = Path(folder, to.name)
            draft.write_text(json.dumps(asdict(result), indent=2, default=str))
            Ledger.of(to).publish([draft])
    return result


def _population_names(model: ModelFile) -> list[str]:
    """As training gave them, unless the user has renamed them since."""
    given = {
        number: each.region
        for each in model_names(model).populations
        if each.renamed
        for number in each.members
    }
    return [given.get(one["number"], one["name"]) for one in model.scores["populations"]]
