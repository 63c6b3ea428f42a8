"""Keep a catalog's tables in step with its partitions and with their own settings."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from copy import copy
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from magcat.digests import digest_of
from magcat.errors import DamagedError, MagcatError
from magcat.files import Location, overlapped
from magcat.runtime.tasks import Failure, run_tasks
from magcat.store import Batch, Snapshot
from magcat.store.entries import Change, DerivedTable
from magcat.store.partition import PartitionReader
from magcat.store.state import Holdings, State
from magcat.store.store import Store
from magcat.store.tables import checked_path, read_summary, refresh_copies, table_path, write_table
lazy from magcat.runtime.derivation import Table
lazy from magcat.store.tabular import read_parquet

Describe = Callable[["Records", int, np.ndarray], Batch]
"""Takes the records, the number of the first, and how many each row holds."""

_ROWS_AT_ONCE = 2**20
_DESCRIBED_A_SECOND = 1e7


class Records:
    """The records of one generation, by their numbers from 0."""

    def __init__(self, root: Location, held: Holdings) -> None:
        self.root, self.schema = root, held.generation.layout
        self.partitions = [p for _, p in sorted(held.partitions.items()) if p.rows]
        self._edges = [0, *accumulate(partition.rows for partition in self.partitions)]

    def read(self, names: Iterable[str], begin: int, end: int) -> Batch:
        parts: dict[str, list[np.ndarray]] = {name: [] for name in names}
        while begin < end:
            place = bisect_right(self._edges, begin) - 1
            reader = PartitionReader(self.root, self.schema, self.partitions[place])
            first, upto = self._edges[place], min(end, self._edges[place + 1])
            for name, arrays in parts.items():
                arrays.append(reader.read(name, begin - first, upto - first))
            begin = upto
        return {name: np.concatenate(arrays) for name, arrays in parts.items()}

    def spread(self, function: Describe, pieces: Iterable[np.ndarray]) -> Iterator[Batch]:
        """Describe each piece of a table on the workers, and give the results in order.

        A piece says how many records each of its rows holds, and begins where the last one ended.
        """
        tasks: list[tuple[Records, int, np.ndarray]] = []
        begin = rows = 0
        for counts in pieces:
            end = begin + int(counts.sum())
            tasks.append((self._only(begin, end), begin, counts))
            begin, rows = end, rows + len(counts)
            if rows >= _ROWS_AT_ONCE:
                yield from _in_order(function, tasks)
                tasks, rows = [], 0
        yield from _in_order(function, tasks)

    def _only(self, begin: int, end: int) -> Records:
        low, high = bisect_right(self._edges, begin) - 1, bisect_left(self._edges, end)
        some = copy(self)
        some.partitions, some._edges = self.partitions[low:high], self._edges[low : high + 1]
        return some


def _in_order(function: Describe, tasks: list[tuple[Records, int, np.ndarray]]) -> list[Batch]:
    seconds = sum(int(counts.sum()) for *_, counts in tasks) / _DESCRIBED_A_SECOND
    found = {}
    outcomes = run_tasks(partial(_call, function), list(enumerate(tasks)), seconds=seconds)
    with closing(outcomes):
        for (number, _), outcome in outcomes:
            if isinstance(outcome, Failure):
                kind = MagcatError if outcome.crashed else DamagedError
                raise kind(f"the catalog's tables cannot be built: {outcome.cause}")
            found[number] = outcome
    return [found[number] for number in range(len(tasks))]


def _call(function: Describe, task: tuple[int, tuple[Records, int, np.ndarray]]) -> Batch:
    return function(*task[1])


def rebuilt_tables(
    root: Location, table: Table, state: State, held: Holdings, provenance: dict[str, Any]
) -> dict[str, DerivedTable]:
    """The table and its extracts, newly written, or nothing if they are up to date."""
    settings, digest = table.settings(state, held), held.digest
    if all(
        old
        and old.partitions == digest
        and digest_of(old.settings) == digest_of(settings)
        and old.file.name not in state.damaged
        for old in map(held.tables.get, table.names)
    ):
        return {}
    records = Records(root, held)
    summaries = overlapped(
        root, partial(read_summary, root), [p.summary for p in records.partitions if p.summary]
    )
    attrs = provenance | records.schema.dataset_attrs | settings
    whole = write_table(root, table.name, table.build(settings, summaries, records), attrs)
    written = {
        name: write_table(root, name, map(cut, read_parquet(checked_path(root, whole[0]))), attrs)
        for name, cut in table.extracts.items()
    }
    return {
        name: DerivedTable(file=file, rows=rows, partitions=digest, settings=settings)
        for name, (file, rows) in (written | {table.name: whole}).items()
    }


def copy_tables(store: Store, table: Table) -> None:
    """Goes on until the copies are of the newest tables, which a rival may have copied first."""
    copied = None
    while (snapshot := Snapshot(store)).holdings.tables != copied:
        copied = dict(snapshot.holdings.tables)
        if copied[table.name].partitions != snapshot.holdings.digest:
            return  # the rival has not finished, and will copy its own
        for name in table.names:
            refresh_copies(snapshot, name)
        store.refresh()


def retabulate(catalog: Location, step: str, table: Table) -> bool:
    """Rebuild a finished catalog's tables, if their settings have changed. Says if they had."""
    store = Store(catalog)

    def propose(state: State) -> Change | None:
        snapshot = Snapshot(store)
        table_path(snapshot, table.name)  # refuses while a run is unfinished
        held = snapshot.holdings
        tables = rebuilt_tables(store.root, table, state, held, held.provenance)
        return Change(generation=held.generation.id, tables=tables) if tables else None

    changed = store.commit(step, propose) is not None
    store.index()
    copy_tables(store, table)
    return changed
