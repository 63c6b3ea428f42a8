"""Read files once, into pieces: partitions that no commit names yet.

Files that follow each other in time share a piece, which is then published as it stands.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from magcat.archive.formats.containers import Entry, entries
from magcat.archive.intake.finding import File
from magcat.archive.intake.layout import (
    absent_rows,
    check_fit,
    count_differing,
    source_column,
    with_sources,
)
from magcat.archive.products import Product
from magcat.archive.reading import Contents, read
from magcat.errors import MagcatError
from magcat.files import Location
from magcat.store import Batch, Schema
from magcat.store.entries import Partition, Source
from magcat.store.partition import PartitionWriter, ValueDigest, cut, discard
from magcat.times import Range, union


@dataclass(frozen=True)
class Reading:
    file: File
    members: tuple[str, ...]


@dataclass
class Staged:
    schema: Schema | None
    sources: list[Source] = field(default_factory=list)
    pieces: list[Partition] = field(default_factory=list)
    """They may hold rows of a source that failed later on. Merging drops those."""
    conflicts: dict[int, int] = field(default_factory=dict)
    """By source, its records that overrule another of the same time with other values."""


def stage(
    root: Location,
    product: Product | None,
    stored: Schema | None,
    order: int,
    readings: list[Reading],
) -> Staged:
    stager = _Stager(root, stored)
    try:
        for reading in readings:
            stager.add_file(reading, product, order)
        stager.close_piece()
    except BaseException:
        stager.abandon()
        raise
    return stager.staged


class _Stager:
    def __init__(self, root: Location, stored: Schema | None) -> None:
        self.staged = Staged(stored)
        self._root = root
        self._writer: PartitionWriter | None = None
        self._writer_sources: dict[int, None] = {}

    def add_file(self, reading: Reading, product: Product | None, order: int) -> None:
        """One pass, in which a fault of a delivery's member costs no other."""
        file, left, sources = reading.file, set(reading.members), []
        try:
            for entry in entries(file.path) if left else ():
                if product and entry.member in left:
                    left.remove(entry.member)
                    sources.append(
                        self._add_entry(entry, product, file.source(entry.member, order))
                    )
            if left:
                raise MagcatError("changed while it was being read")
        except MagcatError as error:  # a delivery's checksum comes last, and condemns all of it
            sources = [file.source(name, order, str(error)) for name in reading.members]
        if "" not in reading.members:
            sources.append(file.source("", order))
        self.staged.sources += sources

    def _add_entry(self, entry: Entry, product: Product, source: Source) -> Source:
        try:
            with read(entry, product) as contents:
                return source.model_copy(update=self._add(contents, source))
        except MagcatError as error:
            return source.model_copy(update={"error": str(error)})

    def _add(self, contents: Contents, source: Source) -> dict[str, object]:
        """Write the records, and give what the log notes of them."""
        schema = self.staged.schema or with_sources(contents.schema)
        check_fit(contents.schema, schema)
        digest, records = ValueDigest(schema), 0
        ranges: dict[int, Range] = {}
        for batch in contents.batches:
            self.staged.schema = schema
            digest.update(batch)
            records += len(batch["time"])
            for rows in _by_span(self._in_order(batch, source), schema):
                first, end = int(rows["time"][0]), int(rows["time"][-1]) + 1
                if schema.has_intervals:
                    end = max(end, int(rows["stop"].max()))
                low, high = ranges.get(schema.span_of(first), (first, end))
                ranges[schema.span_of(first)] = (min(low, first), max(high, end))
                self._append(rows, schema, contents.part, source)
        self.staged.schema = schema
        facts: dict[str, object] = {
            "records": records,
            "digest": digest.result(),
            "version": contents.version,
            "series": contents.series,
            "part": contents.part,
        }
        if ranges:
            extent = (min(ranges.values())[0], max(end for _, end in ranges.values()))
            covers = [contents.declared] if contents.declared else _runs(ranges, schema)
            # A download's first and last intervals run over the ends of the time asked for.
            covers += [extent] * schema.has_intervals
            facts |= {"extent": extent, "covers": tuple(union(covers))}
        return facts

    def _in_order(self, batch: Batch, source: Source) -> Batch:
        """Sorted, with the last record of each time."""
        if (np.diff(batch["time"]) > 0).all():
            return batch
        order = np.argsort(batch["time"], kind="stable")
        repeated = np.flatnonzero(np.diff(batch["time"][order]) == 0)
        if differing := count_differing(
            cut(batch, order[repeated]), cut(batch, order[repeated + 1])
        ):
            self.staged.conflicts[source.id] = self.staged.conflicts.get(source.id, 0) + differing
        return cut(batch, np.delete(order, repeated))

    def _append(self, rows: Batch, schema: Schema, part: str, source: Source) -> None:
        first, count = int(rows["time"][0]), len(rows["time"])
        span = schema.span_of(first)
        if self._writer and (self._writer.span != span or first <= self._writer.last):
            self.close_piece()
        self._writer = self._writer or PartitionWriter(self._root, schema, span)
        self._writer_sources[source.id] = None
        rows = rows | {source_column(part): np.full(count, source.id)}
        for name, variable in schema.variables.items():
            if variable.part != part:
                rows[name] = absent_rows(schema, name, count)
        self._writer.append(rows)

    def close_piece(self) -> None:
        if self._writer:
            sources = {"sources": tuple(self._writer_sources)}
            self.staged.pieces.append(self._writer.finish().model_copy(update=sources))
        self._writer, self._writer_sources = None, {}

    def abandon(self) -> None:
        if self._writer:
            self._writer.abandon()
        discard(self._root, [piece.name for piece in self.staged.pieces])


def _by_span(batch: Batch, schema: Schema) -> Iterator[Batch]:
    spans = batch["time"] // schema.span
    starts = np.flatnonzero(np.diff(spans, prepend=spans[:1] - 1))
    for low, high in pairwise([*starts, len(spans)]):
        yield cut(batch, slice(low, high))


def _runs(ranges: dict[int, Range], schema: Schema) -> list[Range]:
    """A file's own time spans, broken at each empty bin: one wild time must not claim years."""
    bridges = [
        (stop, ranges[span + schema.span][0])
        for span, (_, stop) in ranges.items()
        if span + schema.span in ranges
    ]
    return [*ranges.values(), *bridges]
