"""A batch step, described: what it reads, what it computes and what it writes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
lazy import pyarrow as pa

from magcat.errors import MagcatError
from magcat.files import Location
from magcat.store import Batch, Schema, Selection, Snapshot, open_store
from magcat.store.state import Holdings, State
lazy from magcat.runtime.tabling import Records

Compute = Callable[[int, int, dict[str, Selection]], Iterator[Batch]]
Summary = dict[str, np.ndarray]
type Build = Callable[[dict[str, Any], Iterator[Summary], Records], Iterator[pa.Table]]
type Extract = Callable[[pa.Table], pa.Table]


@dataclass(frozen=True)
class Input:
    """A store, and how many nanoseconds before and after an output time it is read."""

    snapshot: Snapshot
    before: int = 0
    after: int = 0

    def reopened(self) -> Input:
        """At its newest commit, which must still mean what the step was set up for."""
        newest = open_store(self.snapshot.root)
        if newest.holdings.generation.id != self.snapshot.holdings.generation.id:
            raise MagcatError(f"{newest.root}: was made anew while this run read it; run again")
        return replace(self, snapshot=newest)


@dataclass(frozen=True)
class Table:
    """A table built from a small summary of each partition, which a rerun need not read again."""

    name: str
    settings: Callable[[State, Holdings], dict[str, Any]]
    """What `build` depends on, asked as the table is committed. A change rebuilds it alone."""
    columns: Sequence[str]
    summarise: Callable[[Batch], Summary]
    build: Build
    """Takes the settings, the summaries in time order and, for what no summary can hold, the
    records. Gives at least one piece, if only an empty one."""
    extracts: dict[str, Extract] = field(default_factory=dict)
    """Further tables by name, each cut from the pieces of this one."""

    @property
    def names(self) -> list[str]:
        return [*self.extracts, self.name]


@dataclass(frozen=True)
class Derivation:
    step: str
    schema: Schema
    identity: dict[str, Any]
    """Model digest, settings and algorithm version. A change begins a new generation."""
    inputs: dict[str, Input]
    """The first is the main one."""
    compute: Compute
    """Gives the rows from a start to before a stop, in order."""
    records_per_second: float
    provenance: dict[str, Any] = field(default_factory=dict)
    extent: tuple[int, int] | None = None
    """The times to cover. By default, the time bins in which the main input has rows."""
    cadence: int | None = None
    """With an extent, the nanoseconds between output rows, to size the work."""
    table: Table | None = None


@dataclass(frozen=True)
class Derived:
    catalog: Location
    title: str
    records: int
    """In the whole catalog."""
    done: int
    skipped: int
    statuses: dict[str, int]
    """Records of each status, among those done in this run."""
    tables: dict[str, int]
    failed: dict[str, str]
    """The cause, by the start of the partition."""
    left: int = 0
    """Partitions that other parts have still to do."""

    def __str__(self) -> str:
        holds = [f"{self.records:,} records"]
        holds += [f"{n:,} {t if t.endswith('s') else f'{t} rows'}" for t, n in self.tables.items()]
        lines = [
            f"{self.catalog}: {self.title}, {', '.join(holds)}",
            f"  partitions: {self.done} done, {self.skipped} already up to date",
        ]
        if self.left:
            lines.append(f"  {self.left} are left to other parts; the last one ends the catalog")
        if self.statuses:
            counts = ", ".join(f"{count:,} {name}" for name, count in self.statuses.items())
            lines.append(f"  records done: {counts}")
        lines += [f"  failed: partition {span}: {cause}" for span, cause in self.failed.items()]
        return "\n".join(lines)
