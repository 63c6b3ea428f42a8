"""A catalog in a report, and the distributions that it was made from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from magcat.errors import MagcatError
from magcat.files import Location, locate
from magcat.regions.context import window
from magcat.regions.pieces import Piece
from magcat.store import Selection, Snapshot, open_store
from magcat.store.entries import Partition
from magcat.store.naming import Names, names_of
from magcat.times import Range, overlap

_NOUNS = {"data": "distributions", "potential": "potential"}


@dataclass(frozen=True)
class Part:
    """Some of a partition's records, with their distributions if those are still as they were."""

    records: Selection
    piece: Piece | None

    @property
    def rows(self) -> int:
        """At most."""
        return self.records.partitions[0].rows


@dataclass(frozen=True)
class Catalog:
    title: str
    snapshot: Snapshot
    moved: Sequence[Snapshot] = ()
    """Stores to look among for its inputs, besides where it found them."""

    @cached_property
    def names(self) -> Names:
        names = names_of(self.snapshot)
        assert names is not None  # only other kinds of store have none
        return names

    @property
    def grid(self) -> dict[str, Any]:
        return self.snapshot.provenance["model_settings"]["grid"]

    @property
    def statuses(self) -> dict[int, str]:
        flags = self.snapshot.schema.variables["status"].attrs
        return dict(zip(flags["flag_values"], flags["flag_meanings"].split(), strict=True))

    def extent(self, wanted: Range) -> Range:
        """The times of the first and last records in a range that has some."""
        selection = self.snapshot.select(*wanted)
        first, last = selection.take([], np.array([0, selection.rows - 1]))["time"].tolist()
        return first, last

    def parts(self, wanted: Range, roles: Sequence[str] = tuple(_NOUNS)) -> Iterator[Part]:
        """Those of `roles` that the catalog had must be unchanged for a part to have a piece."""
        roles = [role for role in roles if role in self._inputs]
        for partition in self.snapshot.select(*wanted).partitions:
            times = overlap(wanted, (partition.first, partition.last + 1))
            intact = roles and all(self._inputs[role].holds(partition) for role in roles)
            yield Part(self.snapshot.select(*times), self._piece(times, roles) if intact else None)

    def faults(self, wanted: Range, roles: Sequence[str] = tuple(_NOUNS)) -> list[str]:
        """Why some parts have no piece."""
        partitions = self.snapshot.select(*wanted).partitions
        found = (self._inputs[role].fault(partitions) for role in roles if role in self._inputs)
        return [fault for fault in found if fault]

    def _piece(self, times: Range, roles: Sequence[str]) -> Piece:
        stores = {role: store for role in roles if (store := self._inputs[role].store)}
        data = stores.pop("data")
        companions = {
            role: store.select(times[0] - reach, times[1] + reach)
            for role, store in stores.items()
            for reach in [window(role, data.schema, store.schema)]
        }
        factor = self.snapshot.provenance["model_settings"]["potential_factor"]
        return Piece(data.select(*times), companions, factor)

    @cached_property
    def _inputs(self) -> dict[str, _Input]:
        recorded = self.snapshot.provenance["inputs"]
        return {
            role: self._find(role, locate(recorded[role]["path"]))
            for role in _NOUNS
            if role in recorded
        }

    def _find(self, role: str, path: Location) -> _Input:
        """Stores are known by their contents, which neither a move nor new files change."""
        try:
            recorded = _Input(role, path, open_store(path))
        except MagcatError:
            recorded = _Input(role, path, None)
        choices = [recorded, *(_Input(role, store.root, store) for store in self.moved)]
        return max(choices, key=lambda choice: sum(map(choice.holds, self.snapshot.partitions)))


@dataclass(frozen=True)
class _Input:
    role: str
    path: Location
    store: Snapshot | None

    @cached_property
    def _digests(self) -> set[str]:
        return {partition.digest for partition in self.store.partitions} if self.store else set()

    def holds(self, partition: Partition) -> bool:
        return self.store is not None and self._digests.issuperset(partition.made_from[self.role])

    def fault(self, partitions: Sequence[Partition]) -> str:
        store = f"The {_NOUNS[self.role]} store"
        if self.store is None:
            return f"{store} is no longer at {self.path}; give its new place with --moved."
        changed = sum(not self.holds(partition) for partition in partitions)
        return (
            f"{store} at {self.path} has changed since {changed:,} of these {len(partitions):,} "
            "partitions were classified; run classify again."
        ) * bool(changed)
