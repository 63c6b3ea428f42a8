"""The join step."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from magcat.analysis.conditions import (
    LONGEST_WINDOW,
    Averaging,
    Oval,
    Wind,
    omni_names,
    omni_variables,
    oval_variables,
)
from magcat.errors import MagcatError
from magcat.files import Location
from magcat.oval.steps.stores import credit_of, credits
from magcat.regions.context import cadence
from magcat.regions.steps.listing import timeline_table, unclassified
from magcat.runtime import PARTITIONED, Derivation, Derived, Input, derive, step_with
from magcat.store import Batch, Selection, Snapshot, Variable, open_store
from magcat.store.naming import TIMELINE
from magcat.store.origins import same_names
from magcat.store.state import Holdings, State
from magcat.store.store import Store
from magcat.store.tables import table_path
from magcat.times import (
    DAY,
    MINUTE,
    SECOND,
    Duration,
    Range,
    Time,
    duration_ns,
    iso,
    overlap,
    time_range,
    union,
)

_ALGORITHM = 1
_MOST_SPANS, _LONG_SPAN = 8, 32 * DAY
_FARTHEST_OVAL = 30 * MINUTE  # the oval's model works from hourly means


@step_with(*PARTITIONED)
def join(
    catalog: Location,
    *,
    to: Location,
    omni: Location | None = None,
    oval: Location | None = None,
    lag: Duration = "0s",
    window: Duration = "0s",
    min_coverage: Annotated[float, Field(gt=0, le=1)] = 0.75,
    start: Time = None,
    stop: Time = None,
) -> Derived:
    """Copy a region catalog, with the solar wind, the indices and the oval at each record.

    Parameters
    ----------
    catalog
        A catalog from `regions classify`.
    to
        The joined catalog. Only what has changed since the last run is done again.
    omni
        A store of hourly, 5-minute or 1-minute OMNI.
    oval
        A catalog from `oval predict`. It is taken at each record's own time.
    lag
        Take OMNI this long before each record, such as 20min.
    window
        Average OMNI over this long a time, which ends at the lag. By default, take one sample.
    min_coverage
        The share of the window in which OMNI must have a value. With less, the mean is missing.
    start
        Join from this time (UTC).
    stop
        Join up to this time, which is excluded.
    """
    source = _open_classified(catalog, to)
    back, length = duration_ns(lag), duration_ns(window)
    if not (omni or oval):
        raise MagcatError("there is nothing to join; give --omni, --oval or both")
    if not omni and (back or length):
        raise MagcatError("the lag and the window are for OMNI; give --omni too")
    if length > LONGEST_WINDOW:
        raise MagcatError(f"a window of {window} is over the limit of {LONGEST_WINDOW // DAY}d")

    inputs = {"catalog": Input(source)}
    added: dict[str, Variable] = {}
    settings: dict[str, Any] = {}
    averaging, tolerance = None, 0
    if omni:
        wind = open_store(omni, "omni")
        averaging = Averaging(cadence(wind.schema), back, length, min_coverage)
        inputs["omni"] = Input(wind, back + length + averaging.cadence, averaging.cadence - back)
        added |= omni_variables(wind.schema)
        settings |= {"lag_seconds": back / SECOND, "window_seconds": length / SECOND}
        settings |= {"min_coverage": min_coverage} if length else {}
    if oval:
        aurora = open_store(oval, "oval_catalog")
        tolerance = _oval_tolerance(aurora)
        inputs["oval"] = Input(aurora, tolerance, tolerance + 1)
        added |= oval_variables(aurora.schema)
        settings["oval_tolerance_seconds"] = tolerance / SECOND
    if clash := sorted(added.keys() & source.schema.variables.keys()):
        raise MagcatError(f"{omni}: has a variable {clash[0]}, and so does the catalog")
    _check_dates(inputs, time_range(start, stop))

    credit = credits(*(credit_of(each.snapshot) for each in inputs.values()))
    attrs = source.schema.attrs | {"credit": credit, "joined": list(added)}
    schema = source.schema.model_copy(
        update={"product": "joined regions", "variables": source.schema.variables | added}
        | {"attrs": attrs, "span": _span(source.schema.span, to)}
    )
    # A change of model, in the catalog or the oval, begins a new generation here too.
    generations = {
        role: each.snapshot.holdings.generation.id
        for role, each in inputs.items()
        if role != "omni"
    }
    derivation = Derivation(
        step="join",
        schema=schema,
        identity={"model": source.provenance["model"], "generations": generations, **settings}
        | {"algorithm": _ALGORITHM},
        provenance={"made_by": {role: inputs[role].snapshot.provenance for role in generations}},
        inputs=inputs,
        compute=_Rows(averaging, tolerance),
        records_per_second=500_000,
        table=timeline_table(schema, lambda state, held: _listing(source, state, held)),
    )
    return derive(to, derivation, start=start, stop=stop)


@dataclass(frozen=True)
class _Rows:
    averaging: Averaging | None
    tolerance: int

    def __call__(self, start: int, stop: int, inputs: dict[str, Selection]) -> Iterator[Batch]:
        sources: list[Wind | Oval] = []
        if self.averaging:
            names = omni_names(inputs["omni"].schema)
            sources.append(Wind(inputs["omni"].read(names), names, self.averaging))
        if "oval" in inputs:
            sources.append(Oval(inputs["oval"].read(Oval.READS), self.tolerance))
        for batch in inputs["catalog"].batches():
            for source in sources:
                batch |= source.at(batch["time"])
            yield batch


def _open_classified(catalog: Location, to: Location) -> Snapshot:
    source = open_store(catalog, "region_catalog")
    if "joined" in source.schema.attrs:
        original = source.provenance["inputs"]["catalog"]["path"]
        raise MagcatError(f"{catalog}: is joined already; join {original} again instead")
    if to.resolve() == source.root:
        raise MagcatError(f"{to}: is the catalog itself; the joined one needs a path of its own")
    table_path(source, TIMELINE)  # refuses while a run is unfinished
    return source


def _span(theirs: int, to: Location) -> int:
    """Several of the source's, since a partition of many columns is dear whatever its rows.

    A catalog that exists keeps its own, so that its partitions stay up to date.
    """
    if (store := Store.existing(to)) and (held := store.state.current or store.state.pending):
        return held.generation.layout.span
    return theirs * min(max(_LONG_SPAN // theirs, 1), _MOST_SPANS)


def _oval_tolerance(oval: Snapshot) -> int:
    """Half its cadence. One made with `--times` counts as having the default cadence."""
    seconds = oval.provenance.get("cadence_seconds") or 60
    return min(round(seconds * SECOND) // 2, _FARTHEST_OVAL)


def _check_dates(inputs: dict[str, Input], wanted: Range) -> None:
    partitions = inputs["catalog"].snapshot.select(*wanted).partitions
    ranges = [overlap(wanted, (each.first, each.last + 1)) for each in partitions]
    for role in inputs.keys() - {"catalog"} if ranges else ():
        store, before, after = inputs[role].snapshot, inputs[role].before, inputs[role].after
        if not any(store.select(start - before, stop + after).rows for start, stop in ranges):
            raise MagcatError(
                f"{store.root}: has nothing for the records from {iso(ranges[0][0])} to "
                f"{iso(ranges[-1][1])}; {store.period}"
            )


def _listing(source: Snapshot, state: State, held: Holdings) -> dict[str, Any]:
    """The source's settings. Names given to the joined catalog stay until the source's change."""
    theirs = source.holdings.tables[TIMELINE].settings
    old = state.current.tables[TIMELINE].settings if state.current else {}
    holes = union([*map(tuple, theirs["unclassified"]), *unclassified(source, held)])
    is_followed = old and same_names(old["followed"], theirs["names"])
    names = old["names"] if is_followed else theirs["names"]
    return theirs | {"names": names, "followed": theirs["names"], "unclassified": holes}
