"""The step that classifies a store into a catalog."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from magcat.errors import MagcatError
from magcat.files import Location
from magcat.modelfile import load_model
from magcat.regions.catalog import catalog_layout
from magcat.regions.compatibility import check_domain, check_model
from magcat.regions.context import tolerance, window
from magcat.regions.domain import describe_domain, has_domain
from magcat.regions.pieces import Piece, is_calibrated
from magcat.regions.renaming import catalog_names
from magcat.regions.settings import method_of
from magcat.regions.steps.inputs import KIND, credit, open_companions, split_pieces
from magcat.regions.steps.listing import timeline_table, unclassified
from magcat.runtime import (
    PARTITIONED,
    Derivation,
    Derived,
    Input,
    derive,
    step_with,
)
from magcat.store import Batch, Schema, Selection, open_store
from magcat.store.naming import held_names
from magcat.store.state import Holdings, State
from magcat.times import SECOND, Duration, Time, time_range

ALGORITHM = 2
"""Raise it when the same model would give other numbers, so that catalogs are built anew."""
_NOT_FOR_LABELLING = ("report_", "sample_", "training_")


@step_with(*PARTITIONED, "device")
def classify(
    store: Location,
    *,
    model: Location,
    to: Location,
    potential: Location | None = None,
    position: Location | None = None,
    field: Location | None = None,
    moments: list[Location] | None = None,
    aspoc: Location | None = None,
    start: Time = None,
    stop: Time = None,
    codes: bool = False,
    min_records: Annotated[int, Field(ge=1, le=10**9)] = 3,
    max_gap: Duration = "0s",
) -> Derived:
    """Give every distribution in a store a population or a reason, and list the intervals.

    Parameters
    ----------
    store
        A store of distributions.
    model
        A model from `regions train`.
    to
        The catalog. Only what has changed since the last run is done again.
    potential
        The store of this spacecraft's potential, if the model was trained with one.
    position
        The store of its position. Records from outside the model's domain get no label, and a
        model that knows only part of the orbit needs it.
    field
        The store of its magnetic field, which also gives the position if it holds one.
    moments
        Stores of its ion moments, its electron moments, or one of each.
    aspoc
        The store of its ASPOC activity.
    start
        Classify from this time (UTC).
    stop
        Classify up to this time, which is excluded.
    codes
        Also keep the autoencoder's 32 codes.
    min_records
        The fewest records in an interval. Changing it rebuilds the intervals alone.
    max_gap
        The longest data gap that an interval may span, such as 30s. By default, none.
    """
    data, trained = open_store(store, "distributions"), load_model(model, KIND)
    check_model(model, trained.settings, data, potential is not None)
    method = method_of(trained.settings)
    if codes and not method.has_codes:
        raise MagcatError(f"{model}: has no autoencoder, and so no codes; leave out --codes")
    single = {"potential": potential, "position": position, "field": field, "aspoc": aspoc}
    given = {option: [path] for option, path in single.items() if path}
    (companions,) = open_companions([data], moments=moments, **given)
    check_domain(model, trained.arrays, "position" in companions)
    if companions:  # refuses any that misses the dates
        split_pieces(data, companions, time_range(start, stop), method.potential_factor)
    inputs = {"data": Input(data)}
    for role, companion in companions.items():
        reach = window(role, data.schema, companion.schema)
        inputs[role] = Input(companion, before=reach, after=reach)

    schema = Schema(
        kind="region_catalog",
        product="regions",
        spacecraft=data.schema.spacecraft,
        synthetic=trained.synthetic,
        span=data.schema.span,
        attrs={
            "cadence_seconds": data.schema.attrs["cadence_seconds"],
            "credit": credit(data, *companions.values()),
        },
        **catalog_layout(method, companions, codes=codes, calibrated=is_calibrated(trained.arrays)),
    )

    def listing(state: State, held: Holdings) -> dict[str, Any]:
        return {
            "min_records": min_records,
            "max_gap": max_gap,
            "names": catalog_names(trained, held_names(state.current)).model_dump(mode="json"),
            "unclassified": unclassified(data, held),
        }

    unchecked = has_domain(trained.arrays) and "position" not in companions
    arrays = {k: v for k, v in trained.arrays.items() if not k.startswith(_NOT_FOR_LABELLING)}
    derivation = Derivation(
        step="regions.classify",
        schema=schema,
        identity={"model": trained.digest, "codes": codes, "algorithm": ALGORITHM},
        provenance={
            "model_file": str(model.resolve()),
            "model_settings": trained.settings,
            "flux_floor": float(trained.arrays["flux_floor"][0]),
            "domain": "not checked, for want of the position: " * unchecked
            + describe_domain(trained.arrays),
            "join_tolerance_seconds": {
                role: tolerance(data.schema, companion.schema) / SECOND
                for role, companion in companions.items()
                if not companion.schema.has_intervals
            },
        },
        inputs=inputs,
        compute=partial(_label, arrays, method.potential_factor, codes),
        records_per_second=600_000,
        table=timeline_table(schema, listing),
    )
    return derive(to, derivation, start=start, stop=stop)


def _label(
    model: Batch, factor: float, codes: bool, start: int, stop: int, inputs: dict[str, Selection]
) -> Iterator[Batch]:
    yield Piece(inputs["data"], inputs, factor).labels(model, codes)
