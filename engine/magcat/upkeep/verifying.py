"""Read every stored byte against its checksum, and mark what is damaged."""

from dataclasses import dataclass
from functools import partial

from magcat.errors import DamagedError
from magcat.files import Location
from magcat.runtime import ON_WORKERS, Failure, run_tasks, step_with
from magcat.store import Schema
from magcat.store.companions import companions
from magcat.store.entries import Attachment, Change, Partition
from magcat.store.partition import PartitionReader
from magcat.store.state import State
from magcat.store.store import Store
from magcat.store.tables import checked_path

_BYTES_A_SECOND = 1e9


@dataclass(frozen=True)
class Verified:
    store: Location
    partitions: int
    strays: int
    """Partitions that no commit has ever named."""
    failed: dict[str, str]
    """The cause and the cure, by damaged file."""

    def __str__(self) -> str:
        verdict = f"{len(self.failed)} damaged" if self.failed else "all intact"
        head = f"{self.store}: {self.partitions} partitions checked, {verdict}"
        if self.strays:
            head += (
                f"\n  {self.strays} more belong to no commit: a run is writing them or was "
                "interrupted, or the newest log entries are lost"
            )
        return "\n".join([head, *(f"  {name}: {cause}" for name, cause in self.failed.items())])


@step_with(*ON_WORKERS)
def verify(store: Location) -> Verified:
    """Check every chunk of a store, and mark the damaged partitions for a rerun to rebuild.

    Parameters
    ----------
    store
        The store or catalog.
    """
    own = _verified(store)
    inner = {name: _verified(path) for name, path in companions(store).items()}
    failed = {
        f"{name}/{file}": cause for name in inner for file, cause in inner[name].failed.items()
    }
    parts = [own, *inner.values()]
    return Verified(
        store, sum(p.partitions for p in parts), sum(p.strays for p in parts), own.failed | failed
    )


def _verified(store: Location) -> Verified:
    opened = Store(store)
    state, retired = opened.audit()
    named = {*retired, *state.files}
    strays = sum(path.name not in named for path in opened.root.glob("data/*.zarr"))
    items: list[tuple[Schema, Partition | Attachment]] = []
    for held in filter(None, [state.current, state.pending]):
        items += [(held.generation.layout, p) for p in held.partitions.values() if p.rows]
        items += [(held.generation.layout, table.file) for table in held.tables.values()]
    causes, failed = {}, {}
    for (_, item), cause in run_tasks(
        partial(_damage, opened.root),
        items,
        seconds=sum(map(_bytes, items)) / _BYTES_A_SECOND,
        label="verify",
        size=lambda item: _bytes(item) / 1e6,
        unit="MB",
    ):
        if isinstance(cause, Failure):
            failed[item.name] = f"could not be checked: {cause.cause}"
            continue
        causes[item.name] = cause
        if cause:
            failed[item.name] = f"{cause}; {_cure(item, state)}"
    if opened.commit("verify", partial(_marks, causes)):
        opened.index()
    checked = sum(isinstance(item, Partition) for _, item in items)
    return Verified(store, checked, strays, dict(sorted(failed.items())))


def _damage(root: Location, task: tuple[Schema, Partition | Attachment]) -> str:
    schema, item = task
    try:
        if isinstance(item, Partition):
            PartitionReader(root, schema, item).verify()
        if attachment := item.summary if isinstance(item, Partition) else item:
            checked_path(root, attachment)
    except DamagedError as error:
        return str(error).removeprefix(f"{root}/data/")
    return ""


def _bytes(task: tuple[Schema, Partition | Attachment]) -> int:
    return sum(task[1].sizes.values()) if isinstance(task[1], Partition) else 0


def _cure(item: Partition | Attachment, state: State) -> str:
    if isinstance(item, Attachment) or not item.sources:
        return "run the step that made the catalog again"
    return f"ingest again: {', '.join(sorted(state.sources[s].name for s in item.sources))}"


def _marks(causes: dict[str, str], state: State) -> Change | None:
    live = set(state.files)
    news = {
        name: cause
        for name, cause in causes.items()
        if name in live and cause != state.damaged.get(name, "")
    }
    return Change(damaged=news) if news else None
