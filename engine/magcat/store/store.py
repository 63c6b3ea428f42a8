"""Reading a store's log, and adding to it without locks."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from uuid import uuid4

from magcat.errors import DamagedError, MagcatError
from magcat.files import Location, lookalike, overlapped, publish_bytes
from magcat.store import log
from magcat.store.entries import Change, Commit
from magcat.store.index import update_index
from magcat.store.state import State
from magcat.version import __version__

GRACE_SECONDS = 7 * 86_400
"""How long `clean` spares data that no commit names."""
_OLDEST_WORK_SECONDS = GRACE_SECONDS - 86_400  # a day's margin for clocks that differ
_CHECKPOINT_EVERY = 100
_UUID_LENGTH = 36


class Store:
    def __init__(self, path: Location, known: State | None = None) -> None:
        """`known` is a state to go on from, in place of the newest checkpoint."""
        self.root = path.resolve()
        self._is_whole = known is None
        end = self._end()  # before the listing, since a writer may add to both meanwhile
        last, checkpoints = log.listing(self.root, known.number if known else 0)
        if not last:
            cause = "not a magcat" if path.exists() else "no such"
            raise MagcatError(f"{path}: {cause} store{lookalike(path)}")
        self.state = known or self._newest_checkpoint(checkpoints)
        for commit in self._commits(self.state.number + 1, last):
            self._apply(self.state, commit)
        if end.id == self.state.id and end.number > last:
            raise DamagedError(
                f"{log.entry_path(self.root, last + 1)} is missing from the commit log; restore "
                f"it, or delete {log.end_path(self.root)} to accept the store without it"
            )

    @classmethod
    def existing(cls, path: Location) -> Store | None:
        """The store at an output path, or None if it is free. Anything else there is refused."""
        if _is_unused(path):
            return None
        if not (log.entry_path(path, 1).is_file() or log.listing(path)[0]):
            raise MagcatError(f"{path}: holds something other than a store; choose another path")
        return cls(path)

    @classmethod
    def create(cls, path: Location, step: str) -> Store:
        """Open the store at an output path, making an empty one if need be."""
        if store := cls.existing(path):
            return store
        with suppress(FileExistsError):  # another run made it meanwhile
            log.put(log.entry_path(path, 1), _commit(step, Change(), State()))
        return cls(path)

    def refresh(self) -> None:
        while (path := log.entry_path(self.root, self.state.number + 1)).is_file():
            self._apply(self.state, log.get(path, Commit))

    def commit(self, step: str, propose: Callable[[State], Change | None]) -> Change | None:
        """Publish what `propose` makes of the newest state; ask again if a rival comes first."""
        while True:
            self.refresh()
            change = propose(self.state)
            if change is None:
                return None
            self._check(change)
            commit = _commit(step, change, self.state)
            path = log.entry_path(self.root, self.state.number + 1)
            # What exists may be this writer's own put, whose answer a network lost.
            with suppress(FileExistsError):
                log.put(path, commit)
            found = log.get(path, Commit)
            self._apply(self.state, found)
            if found.id != commit.id:
                continue
            if self.state.number % _CHECKPOINT_EVERY == 0:
                with suppress(OSError):  # the commit stands without it
                    log.put(log.checkpoint_path(self.root, self.state.number), self.state)
                self.index()
            return change

    def index(self) -> None:
        """Call at the end of a run, to spare readers its commits and mark where the log ends."""
        update_index(self.root, self.state)
        end, known = State(id=self.state.id, number=self.state.number), self._end()
        if known.id != end.id or known.number < end.number:
            with suppress(OSError):  # such as a full disk
                publish_bytes(log.end_path(self.root), log.encode(end))

    def history(self) -> Iterator[Commit]:
        return self._commits(1, self.state.number)

    def audit(self) -> tuple[State, dict[str, float]]:
        """The state by the entries alone, and when each file of earlier states went out of use."""
        state = State()
        return state, {name: c.time for c in self.history() for name in self._apply(state, c)}

    def _apply(self, state: State, commit: Commit) -> list[str]:
        is_placed = commit.id != state.id and commit.id[_UUID_LENGTH:] in ("", state.place)
        if not (is_placed and state.fits(commit.change, is_whole=self._is_whole)):
            raise DamagedError(
                f"{log.entry_path(self.root, state.number + 1)} does not follow the entries "
                "before it; restore the log from a copy, or make the store anew"
            )
        return state.apply(commit)

    def _end(self) -> State:
        with suppress(OSError, DamagedError):
            return log.get(log.end_path(self.root), State)
        return State()

    def _commits(self, first: int, last: int) -> Iterator[Commit]:
        paths = (log.entry_path(self.root, number) for number in range(first, last + 1))
        return overlapped(self.root, lambda path: log.get(path, Commit), paths)

    def _newest_checkpoint(self, numbers: list[int]) -> State:
        for number in numbers:
            with suppress(DamagedError):  # the entries say all that a checkpoint does
                state = log.get(log.checkpoint_path(self.root, number), State)
                if state.number == number and self._may_be_own(state):
                    return state
        return State()

    def _may_be_own(self, state: State) -> bool:
        with suppress(DamagedError):
            return log.get(log.entry_path(self.root, 1), Commit).id == state.id
        return True

    def _check(self, change: Change) -> None:
        if not self.state.fits(change):
            raise ValueError("the change does not replace the live partitions")
        if any(time.time() - each.written > _OLDEST_WORK_SECONDS for each in change.add):
            raise MagcatError(
                f"{self.root}: this run's work is so old that clean may remove it; run again"
            )


def _commit(step: str, change: Change, state: State) -> Commit:
    name = f"{uuid4()}{state.place}"
    return Commit(id=name, time=time.time(), magcat=__version__, step=step, change=change)


def _is_unused(path: Location) -> bool:
    """Absent or empty, but for hidden files and what a run killed before its first commit left."""
    if not path.is_dir():
        return not path.is_file()
    return all(
        entry.name.startswith(".") or (entry.name == "log" and _is_unused(entry))
        for entry in path.iterdir()
    )
