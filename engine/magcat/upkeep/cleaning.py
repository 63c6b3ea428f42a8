"""Free the space of data that no reader or writer can still need."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from magcat.errors import DamagedError
from magcat.files import Location, remove
from magcat.runtime import step
from magcat.store import log
from magcat.store.companions import companions
from magcat.store.store import GRACE_SECONDS, Store

_DATA = re.compile(r"\w+-[0-9a-f]{12}\.(zarr|summary|parquet)")
_DRAFT = re.compile(r"\..+\.[0-9a-f]{32}\.draft")


@dataclass(frozen=True)
class Cleaned:
    store: Location
    removed: int = 0
    removed_bytes: int = 0
    waiting: int = 0
    """Unreferenced, but for less than seven days."""
    waiting_bytes: int = 0
    uncommitted: int = 0
    """Older, but kept, since no commit has ever named them."""
    uncommitted_bytes: int = 0

    def __str__(self) -> str:
        return (
            f"{self.store}: removed {self.removed} unused items "
            f"({self.removed_bytes / 1e6:,.1f} MB); "
            f"{self.waiting} more ({self.waiting_bytes / 1e6:,.1f} MB) stay until "
            "they have been unused for seven days"
        ) + (
            f"\n  kept {self.uncommitted} ({self.uncommitted_bytes / 1e6:,.1f} MB) that belong to "
            "no commit; if the store lacks no records, --uncommitted removes them"
        ) * bool(self.uncommitted)


@step
def clean(store: Location, *, uncommitted: bool = False) -> Cleaned:
    """Remove the data that a store has not used for seven days.

    Parameters
    ----------
    store
        The store or catalog. Runs may be writing to it meanwhile.
    uncommitted
        Also remove what interrupted runs left. Data whose log entries are lost looks the same.
    """
    totals = Counter[str]()
    for root in [store, *companions(store).values()]:
        for fate, size in _sweep(Store(root), uncommitted):
            totals.update({fate: 1, f"{fate}_bytes": size})
    return Cleaned(store, **totals)


def _sweep(opened: Store, uncommitted: bool) -> Iterator[tuple[str, int]]:
    """What became of each unused item, and its size."""
    root, (state, retired) = opened.root, opened.audit()
    live, deadline = set(state.files), time.time() - GRACE_SECONDS
    found = {path.name: path for path in root.glob("data/*")}
    if lost := live - found.keys():  # what it replaced may be all that is left of those records
        raise DamagedError(f"{root}/data/{min(lost)} is missing; run verify, and repair it first")
    data = [path for name, path in found.items() if name not in live and _DATA.fullmatch(name)]
    unnamed = {path for path in data if path.name not in retired}
    hidden = [*found.values(), *root.glob(".*.draft"), *root.glob("log/.*.draft")]
    drafts = [path for path in hidden if _DRAFT.fullmatch(path.name)]
    checkpoints = [log.checkpoint_path(root, number) for number in log.listing(root)[1][1:]]
    for path in [*data, *drafts, *checkpoints]:
        try:
            files = [each.stat() for each in (path, *path.rglob("*"))]
        except FileNotFoundError:  # a run has just removed its own scratch work
            continue
        size = sum(file.st_size for file in files)
        if max(retired.get(path.name, 0), *(file.st_mtime for file in files)) >= deadline:
            yield "waiting", size
        elif path in unnamed and not uncommitted:
            yield "uncommitted", size
        else:
            remove(path)
            yield "removed", size
