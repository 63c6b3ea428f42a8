"""The query step."""

from collections import Counter
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Annotated, Any, Literal

import pandas as pd
import pyarrow as pa
from pydantic import BeforeValidator, Field

from magcat.analysis import tables
from magcat.analysis.answer import Answer
from magcat.analysis.filters import (
    Bound,
    Filters,
    check_possible,
    find_region,
    label_of,
    parse_bounds,
)
from magcat.analysis.scanning import Scan
from magcat.errors import MagcatError
from magcat.export.about import About, about_store
from magcat.export.writing import export_table, format_of
from magcat.files import Location
from magcat.oval.steps.stores import credits
from magcat.runtime import step
from magcat.store.naming import TIMELINE
from magcat.times import LATEST, Duration, Time, duration_ns, iso, meet, time_range


def _as_list(value: Any) -> Any:
    """Take also what is natural in TOML and Python: `3`, `"lobe"` and `{"ae": 300}`."""
    if isinstance(value, dict):
        return [f"{name}={number}" for name, number in value.items()]
    return [value] if isinstance(value, str | Integral) else value


Texts = Annotated[list[str] | None, BeforeValidator(_as_list)]
Numbers = Annotated[list[int] | None, BeforeValidator(_as_list)]
Chance = Annotated[float | None, Field(ge=0, le=1)]
_IMF = {"northward": Bound("imf_bz", ">", 0), "southward": Bound("imf_bz", "<", 0)}
_WITHIN = "1min"


@step
def query(
    catalogs: Annotated[list[Location], Field(min_length=1)],
    *,
    start: Time = None,
    stop: Time = None,
    region: Texts = None,
    description: Texts = None,
    population: Numbers = None,
    min_probability: Chance = None,
    imf: Literal["northward", "southward"] | None = None,
    minimum: Texts = None,
    maximum: Texts = None,
    above: Texts = None,
    below: Texts = None,
    min_duration: Duration | None = None,
    max_duration: Duration | None = None,
    by: Literal["region", "population", "none"] = "region",
    mean: Texts = None,
    at_least: Annotated[int | None, Field(ge=1)] = None,
    transitions: bool = False,
    leaving: Texts = None,
    entering: Texts = None,
    within: Duration | None = None,
    to: Location | None = None,
) -> Answer:
    """List the intervals in which every record of a region catalog meets the filters.

    Parameters
    ----------
    catalogs
        A region catalog, joined or not. With several, the times at which all meet the filters.
    start
        The first time, UTC. Intervals are cut there.
    stop
        The time to stop before, UTC.
    region
        A region's name, like "plasma sheet". Repeat it for any of several.
    description
        Words in the population's description, like "cold dense". `regions name` lists them.
    population
        A population's number. Repeat it for any of several.
    min_probability
        The least probability of the population. It is not a chance of being right.
    imf
        In a joined catalog, imf_bz above zero or below it.
    minimum
        A column and its least value, like region_probability=0.9. `magcat info` lists columns.
    maximum
        A column and its greatest value, like kp=2.
    above
        A column and a value that it must exceed, like ae=300.
    below
        A column and a value that it must stay under, like position_x=-10.
    min_duration
        The shortest interval, like 10min.
    max_duration
        The longest interval.
    by
        An interval ends where this changes.
    mean
        A further column to average over each interval. Those with a limit always are.
    at_least
        Of several catalogs, how many must meet the filters at once. By default, all.
    transitions
        List the changes from one interval to the next.
    leaving
        List the transitions out of this region.
    entering
        List the transitions into this region.
    within
        The most time between the two intervals of a transition; 1min unless given.
    to
        Also write the answer to a file, ending in .parquet, .csv, .xml (VOTable) or .cdf.
    """
    asked = {name: value for name, value in locals().items() if name not in ("catalogs", "to")}
    bounds = [_IMF[imf]] if imf else []
    bounds += [] if min_probability is None else [Bound("probability", ">=", min_probability)]
    for sign, texts in {">=": minimum, "<=": maximum, ">": above, "<": below}.items():
        bounds += parse_bounds(sign, texts or ())
    check_possible(bounds)
    lengths = (
        duration_ns(min_duration or "0s"),
        duration_ns(max_duration) if max_duration else LATEST,
    )
    if lengths[0] > lengths[1]:
        raise MagcatError(f"min_duration ({min_duration}) is over max_duration ({max_duration})")
    transitions = bool(transitions or leaving or entering)
    _check_together(len(catalogs), transitions, asked)

    filters = Filters(region or (), population or (), description or (), bounds)
    shown = [*(bound.column for bound in bounds), *(name.strip().lower() for name in mean or ())]
    shown = [] if transitions or len(catalogs) > 1 else list(dict.fromkeys(shown))
    scans = [Scan(path, time_range(start, stop), filters, shown, by) for path in catalogs]
    _check_catalogs(scans, bool(population), to)
    least = at_least or len(scans)
    _check_dates(scans, least)
    lines = list(dict.fromkeys(line for scan in scans for line in _populations(scan)))
    lines += [", ".join(map(str, bounds))] if bounds else []
    if transitions:
        sides = (_labels(scans[0], texts, by) for texts in (leaving, entering))
        listing = tables.transitions(scans[0], lengths, duration_ns(within or _WITHIN), *sides)
    elif len(scans) > 1:
        listing = tables.coincidences(scans, least, lengths)
        lines.append(f"in at least {least} of {len(scans)} catalogs at once")
    else:
        listing = tables.intervals(scans[0], lengths)

    about, table = _about(scans, asked, listing), listing.table()
    answer = Answer(
        title=about.title,
        synthetic=about.synthetic,
        asked=lines,
        noun="transition" if transitions else "interval",
        intervals=_frame(table, about),
        written=export_table(table, to, about) if to else None,
        warnings=[
            *_repeated(scans, least),
            *(warning for scan in scans for warning in _warnings(scan)),
        ],
    )
    answer._catalogs = [scan.catalog for scan in scans]
    return answer


def _check_together(count: int, transitions: bool, asked: dict[str, Any]) -> None:
    faults = {
        "transitions are of one catalog": transitions and count > 1,
        "--by none leaves no transitions": transitions and asked["by"] == "none",
        "--within is for --transitions": asked["within"] and not transitions,
        "--mean is for the intervals of one catalog": asked["mean"] and (transitions or count > 1),
        "--by is for one catalog": asked["by"] == "population" and count > 1,
        f"--at-least is over the number of catalogs, {count}": (asked["at_least"] or 0) > count,
    }
    for fault in filter(faults.get, faults):
        raise MagcatError(fault)


def _check_catalogs(scans: Sequence[Scan], by_number: bool, to: Location | None) -> None:
    roots = Counter(scan.catalog.root for scan in scans)
    for scan in scans:
        root, first = scan.catalog.root, scans[0].catalog.root
        if roots[root] > 1:
            raise MagcatError(f"{root}: is given twice")
        if by_number and scan.names.model != scans[0].names.model:
            raise MagcatError(
                f"{root}: has another model than {first}, so its numbers mean other populations"
            )
    if to:
        format_of(to, [scan.catalog for scan in scans])


def _check_dates(scans: Sequence[Scan], least: int) -> None:
    empty = [scan.catalog for scan in scans if not scan.has_records]
    if len(scans) - len(empty) < least:
        root, period = empty[0].root, empty[0].period
        raise MagcatError(f"{root}: has no records between start and stop; {period}")


def _labels(scan: Scan, regions: Sequence[str] | None, by: str) -> list[int]:
    names = {find_region(text, scan.chosen) for text in regions or ()}
    chosen = [each for each in scan.chosen if not names or label_of(each, "region") in names]
    return [scan.labels.index(label_of(each, by)) for each in chosen]


def _populations(scan: Scan) -> list[str]:
    if scan.chosen == scan.names.populations:
        return []
    return [
        f"population {'+'.join(map(str, each.members))}: {each.region} ({each.description})"
        for each in scan.chosen
    ]


def _repeated(scans: Sequence[Scan], least: int) -> Iterator[str]:
    """Such as a catalog and its joined copy, or two years of one spacecraft."""
    for craft, count in Counter(scan.catalog.schema.spacecraft for scan in scans).items():
        if count > 1 and least > 1:
            yield (
                f"{count} of the catalogs are of {craft or 'one spacecraft'}, and count as {count} "
                "spacecraft. To pool their times, give --at-least 1."
            )


def _warnings(scan: Scan) -> Iterator[str]:
    catalog = scan.catalog
    yield from scan.warnings
    if catalog.holdings.tables[TIMELINE].partitions != catalog.holdings.digest:
        yield f"A run on {catalog.root} has not finished, so records may be missing or old."
    if not scan.has_records:
        yield f"{catalog.root} has no records between start and stop."
    for start, stop in catalog.holdings.tables[TIMELINE].settings["unclassified"]:
        if meet((start, stop), scan.wanted):
            yield f"{catalog.root} was never run for the records from {iso(start)} to {iso(stop)}."
    for column, count in scan.unknown.items():
        yield f"{count:,} records of {catalog.schema.title} were left out for having no {column}."


def _about(scans: Sequence[Scan], asked: dict[str, Any], listing: tables.Listing) -> About:
    each = [about_store(scan.catalog) for scan in scans]
    spacecraft = dict.fromkeys(scan.catalog.schema.spacecraft for scan in scans)
    provenance = {
        "step": "query",
        "spacecraft": " ".join(spacecraft),
        "query": {name: x for name, x in asked.items() if x is not None and x is not False},
        "catalogs": [about.provenance for about in each],
    }
    return About(
        title=", ".join(dict.fromkeys(about.title for about in each)),
        synthetic=any(about.synthetic for about in each),
        credit=credits(*(about.credit for about in each)),
        provenance=provenance,
        variables=listing.variables,
        times=scans[0].wanted,
    )


def _frame(table: pa.Table, about: About) -> pd.DataFrame:
    frame = table.to_pandas(types_mapper={pa.int16(): pd.Int16Dtype()}.get)
    frame.attrs.update(about.attrs().items())
    return frame
