"""The export step."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from magcat.export.about import about_store, shown_schema
from magcat.export.flattening import column_attrs, flat_tables
from magcat.export.writing import CDF, VOTABLE, Exported, export_arrays, export_pieces, format_of
from magcat.files import Location
from magcat.runtime import step
from magcat.runtime.progress import progress_bar
from magcat.store import Batch, Snapshot, open_store
from magcat.store.interval_rows import interval_tables
from magcat.store.naming import INTERVALS, TIMELINE, names_of
from magcat.store.origins import warn_of_old_names
from magcat.store.tables import table_path
from magcat.store.tabular import read_parquet
from magcat.times import Range, Time, time_range

_ROWS_WORTH_A_BAR = 10**6


@step
def export(
    store: Location,
    *,
    to: Location,
    intervals: bool = False,
    unlabelled: bool = False,
    start: Time = None,
    stop: Time = None,
) -> Exported:
    """Write a store or catalog as Parquet, CSV, VOTable or ISTP CDF.

    Parameters
    ----------
    store
        The store or catalog.
    to
        A file ending in .parquet, .csv, .xml (VOTable) or .cdf. NAME.cdf gives a file for each
        day, NAME_YYYYMMDD_v01.cdf. Only an earlier export is overwritten, if unchanged.
    intervals
        Write a region catalog's intervals rather than its records, as a VOTable always does. Each
        that reaches into the range is written whole.
    unlabelled
        Write the intervals and, between them, the time with no label and its reason.
    start
        The first time, UTC.
    stop
        The time to stop before, UTC.
    """
    snapshot, times = open_store(store), time_range(start, stop)
    kind = format_of(to, [snapshot])
    warn_of_old_names(snapshot)
    schema = shown_schema(snapshot)
    if schema.has_intervals and not unlabelled:
        pieces = interval_tables(snapshot.select(*times))
        return export_pieces(pieces, to, about_store(snapshot, None, times))
    if unlabelled or intervals or (kind == VOTABLE and names_of(snapshot)):
        table = TIMELINE if unlabelled else INTERVALS
        pieces = _rows(table_path(snapshot, table), times)
        return export_pieces(pieces, to, about_store(snapshot, table, times))
    about, records = about_store(snapshot, None, times), _records(snapshot, times)
    if kind == CDF:
        return export_arrays(records, schema, to, about)
    if kind == VOTABLE:
        about = replace(about, variables=column_attrs(schema, schema.visible))
    return export_pieces(flat_tables(records, schema), to, about)


def _rows(table: Location, times: Range) -> Iterator[pa.Table]:
    start, stop = (pa.scalar(time, pa.timestamp("ns", "UTC")) for time in times)
    for piece in read_parquet(table):
        yield piece.filter((pc.field("stop") > start) & (pc.field("start") < stop))


def _records(snapshot: Snapshot, times: Range) -> Iterator[Batch]:
    """As users see them."""
    selection, names = snapshot.select(*times), names_of(snapshot)
    rows = selection.rows
    with progress_bar("export" * (rows > _ROWS_WORTH_A_BAR), rows, "records") as advance:
        for batch in selection.batches():
            yield names.apply(batch) if names else batch
            advance(len(batch["time"]))
