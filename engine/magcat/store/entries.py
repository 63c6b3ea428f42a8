"""What the commit log records. These fields are the store's format: add, but never change."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from magcat.store.schema import FileName, Record, Schema
from magcat.times import Range

_Count = Annotated[int, Field(ge=0, lt=2**63)]
_Time = Annotated[int, Field(ge=-(2**63), lt=2**63)]
_NUMBERS = {np.dtype(code).name for code in "?bBhHiIqQefd"}


class Attachment(Record):
    """A file in `data/` that is not a partition."""

    name: FileName
    digest: str


class Partition(Record):
    """The records of one time bin. With no rows, it notes finished work and has no files."""

    name: FileName
    span: _Time
    """The start of the time bin."""
    rows: _Count
    first: _Time
    last: _Time
    reach: _Time | None = None
    """Of intervals, the latest stop. It may lie far beyond the time bin."""
    chunk_rows: _Count
    sizes: dict[str, _Count]
    """Bytes in each variable's shard."""
    digest: str
    """Of the values, whatever files they came from."""
    metadata_digest: str
    written: float
    """When writing began, in seconds since 1970."""
    replaces: str | None = None
    sources: tuple[int, ...] = ()
    covers: tuple[Range, ...] = ()
    """In a catalog, the parts of the time bin that were asked for."""
    fingerprint: str = ""
    """In a catalog, names all that the partition was made from."""
    made_from: dict[str, tuple[str, ...]] = {}
    """In a catalog, the digests of the partitions that were read, by the role of their store."""
    summary: Attachment | None = None

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        has_order = self.span <= self.first <= self.last
        if (self.rows or self.sizes) and not (has_order and 0 < self.chunk_rows <= self.rows):
            raise ValueError("its rows and times contradict each other")
        return self

    @property
    def end(self) -> int:
        """No record reaches this time."""
        return self.last + 1 if self.reach is None else max(self.last + 1, self.reach)

    @property
    def files(self) -> list[str]:
        return [self.name] * bool(self.rows) + ([self.summary.name] if self.summary else [])


class Source(Record):
    """A file, or a member of a delivery, that ingest has met."""

    id: int
    path: str
    member: str = ""
    signature: tuple[int, ...]
    """The file's size and times of change."""
    order: int
    """Among equal times, the source with the higher order, then name, wins."""
    error: str = ""
    """Why it added nothing. Such a file is tried again."""
    records: int = 0
    digest: str = ""
    """Of its records, since the archive rewrites headers at each download."""
    version: tuple[int, ...] = ()
    series: str = ""
    """Its name less the version."""
    part: str = ""
    extent: Range = (0, 0)
    """From its first record to just after its last, or to the latest stop of its intervals."""
    covers: tuple[Range, ...] = ()
    """The times in which it replaces older versions."""

    @property
    def name(self) -> str:
        return (self.member or self.path).rpartition("/")[2]

    @property
    def location(self) -> str:
        return f"{self.path} ({self.member})" if self.member else self.path


class Generation(Record):
    """One model, settings and algorithm version. An ingested store has a single generation."""

    id: str
    layout: Schema

    @model_validator(mode="after")
    def _holds_numbers(self) -> Self:
        for name, variable in self.layout.variables.items():
            if variable.dtype not in _NUMBERS or set(variable.dims) - self.layout.sizes.keys():
                raise ValueError(f"{name} is not an array of numbers")
        return self


class DerivedTable(Record):
    file: Attachment
    rows: int
    partitions: str
    """The digest of the partitions that it was built from."""
    settings: dict[str, Any]


class Change(Record):
    begin: Generation | None = None
    """Starts a generation that readers do not see yet, in place of any other such."""
    generation: str | None = None
    """The generation that the rest applies to."""
    add: tuple[Partition, ...] = ()
    remove: tuple[int, ...] = ()
    """Time bins that lose their partition."""
    sources: tuple[Source, ...] = ()
    tables: dict[str, DerivedTable] = {}
    provenance: dict[str, Any] | None = None
    damaged: dict[str, str] = {}
    """Files that verify found damaged, with the cause. An empty cause lifts the mark."""
    switch: bool = False
    """Shows the generation to readers, in place of the one before."""


class Commit(Record):
    id: str
    """A UUID. `State.place` follows it, except in a first commit and in older stores."""
    time: float
    magcat: str
    step: str
    change: Change
