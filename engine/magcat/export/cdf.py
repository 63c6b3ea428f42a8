"""An ISTP data set: a CDF file for each UTC day.

ISTP's checks allow a file no more than that, and cdflib cannot append, so a day is also the most
that lies in memory.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from magcat.errors import MagcatError
from magcat.export.about import About
from magcat.export.columns import as_text, is_number, time_columns
from magcat.export.flattening import column_attrs, column_names, dimension_labels
from magcat.export.istp import Axes, write_day
from magcat.files import Location, names_after
from magcat.store import Batch, Coordinate, Schema
from magcat.store.partition import cut
from magcat.times import DAY, SECOND, Range, meet, to_ns

_DATE = r"\d{8}"
_INTERVAL = {
    "time": {"description": "UTC at which the interval starts"},
    "duration": {"units": "s", "description": "From Epoch to the stop, leap seconds not counted"},
}


def write_records(path: Path, batches: Iterable[Batch], schema: Schema, about: About) -> int:
    """Arrays stay arrays, but vectors come apart: ISTP's checks would have them spectrograms."""
    vectors = {
        name: column_names(schema, name)
        for name in schema.visible
        if schema.variables[name].dims == ("component",)
    }
    axes = {
        name: tuple((dim, _axis(schema, dim)) for dim in schema.variables[name].dims)
        for name in schema.visible
        if name not in vectors
    }

    def split(batch: Batch) -> Batch:
        records = {name: batch[name] for name in ["time", *axes]}
        for name, parts in vectors.items():
            records |= zip(parts, batch[name].T, strict=True)
        return records

    variables = {"time": schema.columns["time"].attrs} | about.variables
    about = replace(about, variables=variables | column_attrs(schema, vectors))
    return _write_days(path, map(split, batches), axes, about)


def write_rows(path: Path, pieces: Iterable[pa.Table], about: About) -> int:
    """In time order. An interval lies whole in the file of the day on which it starts."""
    pieces = iter(pieces)
    first = next(pieces)
    if time_columns(first) != ("time", "time"):
        about = replace(about, variables=about.variables | _INTERVAL)
    return _write_days(path, map(_batch, chain([first], pieces)), {}, about)


def held_files(to: Location) -> list[Location]:
    """The files that exist under the names that an export to `to` may take."""
    if re.search(_DATE, to.stem):
        return [to] if to.exists() else []
    pattern = re.escape(to.stem) + f"_{_DATE}_v01" + re.escape(to.suffix)
    names = sorted(names_after(to.parent, to.stem))
    return [to.with_name(name) for name in names if re.fullmatch(pattern, name)]


def refuse_other_days(files: Iterable[Location], times: Range) -> None:
    """An export of one month must not delete another month's files, nor mix with them."""
    for file in files:
        midnight = to_ns(re.findall(_DATE, file.stem)[0])
        if not meet((midnight, midnight + DAY), times):
            raise MagcatError(
                f"{file}: is of an earlier export under this name, and outside start and stop; "
                "widen those, delete it, or choose another name"
            )


def _axis(schema: Schema, dim: str) -> Coordinate:
    counted = Coordinate(values=dimension_labels(schema, dim), attrs={"description": "Index"})
    return schema.coords.get(dim, counted)


def _batch(piece: pa.Table) -> Batch:
    times = time_columns(piece)
    start, stop = (piece[name].cast(pa.timestamp("ns")).to_numpy().view(np.int64) for name in times)
    batch = {"time": start}
    for name, column in zip(piece.column_names, piece.columns, strict=True):
        if name in times:
            continue
        if not is_number(column.type):
            column = as_text(column)
        elif column.null_count and not pa.types.is_floating(column.type):
            column = column.cast(pa.float64(), safe=False)  # pyspedas makes an integer's fill 0
        batch[name] = column.to_numpy()
    return batch if times[0] == times[1] else batch | {"duration": (stop - start) / SECOND}


def _write_days(path: Path, batches: Iterable[Batch], axes: Axes, about: About) -> int:
    rows = 0
    for day, records in _days(batches):
        file = _file_of(path, day)
        write_day(file.with_suffix(".cdf"), records, axes, about)  # cdflib takes no other ending
        file.with_suffix(".cdf").rename(file)
        rows += len(records["time"])
    return rows


def _file_of(path: Path, day: int) -> Path:
    date = str(np.datetime64(day, "D")).replace("-", "")
    named = re.search(_DATE, path.stem)
    if named and named[0] != date:
        raise MagcatError(
            f"{path.name}: its name makes it the file of {named[0]}, but there are rows on {date}; "
            "keep start and stop to that day, or leave the date out to get a file for each day"
        )
    return path if named else path.with_stem(f"{path.stem}_{date}_v01")


def _days(batches: Iterable[Batch]) -> Iterator[tuple[int, Batch]]:
    for day, group in groupby(_within_days(batches), lambda part: int(part["time"][0]) // DAY):
        parts = list(group)
        names = list(parts[0])
        yield day, {name: np.concatenate([part.pop(name) for part in parts]) for name in names}


def _within_days(batches: Iterable[Batch]) -> Iterator[Batch]:
    for batch in batches:
        days = batch["time"] // DAY
        if len(days):
            edges = [0, *(np.flatnonzero(np.diff(days)) + 1), len(days)]
            yield from (cut(batch, slice(*ends)) for ends in pairwise(edges))
