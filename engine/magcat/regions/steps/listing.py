"""The tables of a region catalog, as the runtime builds them for `classify` and `name`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
lazy import pyarrow as pa

from magcat.regions.catalog import CONTEXT
from magcat.regions.context import cadence
from magcat.regions.medians import describe_rows
from magcat.regions.runs import PROBABILITIES, Runs, find_runs
from magcat.runtime import Records, Table
from magcat.store import Batch, Schema, Snapshot
from magcat.store.naming import INTERVALS, TIMELINE, Names
from magcat.store.state import Holdings, State
from magcat.times import Range, duration_ns, union
lazy from magcat.regions.intervals import Timeline, labelled


def timeline_table(schema: Schema, settings: Callable[[State, Holdings], dict[str, Any]]) -> Table:
    """`settings` gives `min_records`, `max_gap`, `names` and `unclassified`."""
    return Table(
        TIMELINE,
        settings,
        ["population", "status", *(name for name in PROBABILITIES if name in schema.variables)],
        partial(find_runs, cadence=cadence(schema)),
        _build,
        {INTERVALS: labelled},
    )


def unclassified(data: Snapshot, held: Holdings) -> list[Range]:
    """The holes in a catalog's coverage in which its input has records."""
    covered = union(times for partition in held.partitions.values() for times in partition.covers)
    holes = [(one[1], other[0]) for one, other in pairwise(covered)]
    return [hole for hole in holes if any(rows for _, rows in data.select(*hole).pieces())]


def _build(
    settings: dict[str, Any], partitions: Iterator[Runs], records: Records
) -> Iterator[pa.Table]:
    stored, joined = records.schema.variables, records.schema.attrs.get("joined", [])
    timeline = Timeline(
        cadence=cadence(records.schema),
        min_records=settings["min_records"],
        max_gap=duration_ns(settings["max_gap"]),
        names=Names.model_validate(settings["names"]),
        calibrated="region_probability" in stored,
        context=[name for name in [*CONTEXT, *joined] if name in stored],
        unclassified=settings["unclassified"],
    )
    describe = partial(_describe, timeline.context)
    return timeline.build(partitions, partial(records.spread, describe))


def _describe(context: Sequence[str], records: Records, begin: int, counts: np.ndarray) -> Batch:
    return describe_rows(partial(records.read, context), context, begin, counts)
