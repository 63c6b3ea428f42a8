"""What the commits add up to. A checkpoint is this, saved."""

from typing import Any

from magcat.digests import digest_of
from magcat.store.entries import Change, Commit, DerivedTable, Generation, Partition, Source
from magcat.store.schema import Record


class Holdings(Record, frozen=False):
    """The contents of one generation."""

    generation: Generation
    partitions: dict[int, Partition] = {}
    tables: dict[str, DerivedTable] = {}
    provenance: dict[str, Any] = {}

    def name_at(self, span: int) -> str | None:
        return self.partitions[span].name if span in self.partitions else None

    @property
    def digest(self) -> str:
        return digest_of({span: partition.digest for span, partition in self.partitions.items()})

    @property
    def files(self) -> list[str]:
        names = [name for partition in self.partitions.values() for name in partition.files]
        return names + [table.file.name for table in self.tables.values()]


class State(Record, frozen=False):
    id: str = ""
    """That of the first commit: it stays when the store is moved."""
    number: int = 0
    current: Holdings | None = None
    pending: Holdings | None = None
    sources: dict[int, Source] = {}
    damaged: dict[str, str] = {}

    def holdings(self, generation: str | None) -> Holdings | None:
        both = (self.current, self.pending)
        return next((held for held in both if held and held.generation.id == generation), None)

    @property
    def files(self) -> list[str]:
        return [name for held in (self.current, self.pending) if held for name in held.files]

    @property
    def place(self) -> str:
        """Ends the next commit's id, so that it fits in no other store and at no other number."""
        return f"/{self.id[:8]}/{self.number + 1}" if self.id else ""

    def fits(self, change: Change, *, is_whole: bool = True) -> bool:
        """Whether the change was made for this state, which may know only some partitions."""
        held = self.holdings(change.generation)
        generation = held.generation if held else change.begin
        if not generation or generation.id != change.generation:
            return not (change.add or change.remove or change.tables)
        return all(
            each.span == generation.layout.span_of(each.first)
            and (not is_whole or each.replaces == (held.name_at(each.span) if held else None))
            for each in change.add
        )

    def apply(self, commit: Commit) -> list[str]:
        """Take one more commit, and give the files that it leaves unreferenced."""
        change, retired = commit.change, []
        self.id = self.id or commit.id
        self.number += 1
        self.sources.update({source.id: source for source in change.sources})
        if change.begin:
            retired += self.pending.files if self.pending else []
            self.pending = Holdings(generation=change.begin)
        if held := self.holdings(change.generation):
            for span in [*change.remove, *(partition.span for partition in change.add)]:
                retired += held.partitions.pop(span).files if span in held.partitions else []
            held.partitions.update({partition.span: partition for partition in change.add})
            retired += [held.tables[name].file.name for name in change.tables.keys() & held.tables]
            held.tables.update(change.tables)
            if change.provenance is not None:
                held.provenance = change.provenance
            if change.switch and held is self.pending:
                retired += self.current.files if self.current else []
                self.current, self.pending = held, None
        self.damaged.update(change.damaged)
        for name in [*retired, *(name for name, cause in change.damaged.items() if not cause)]:
            self.damaged.pop(name, None)
        return retired
