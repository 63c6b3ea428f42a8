"""The download folder, and fetch's notes on which files in it are its own."""

import time
from contextlib import suppress
from filecmp import cmp
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel, ValidationError

from magcat.files import Location, remove
from magcat.files.disk import sync

_HIDDEN = ".magcat"
_ABANDONED_SECONDS = 86_400


class Note(BaseModel):
    """One line of the notes. Of those about one thing, the last counts."""

    about: str
    """A file's name, or that of a period."""
    time: float
    files: list[str] = []
    """For a period, what the archive had."""
    is_empty: bool = False
    address: str = ""
    """For a period, who was asked."""
    signature: tuple[int, ...] = ()
    """For a file, its size and modification time as it was downloaded."""
    bound_for: str = ""
    """The store for whose sake alone the file was downloaded."""


class Folder:
    def __init__(self, path: Path, dataset: str, store: Location | None) -> None:
        self.path = path.resolve()
        self.arrived: list[tuple[Path, int]] = []
        """The files that this run downloaded, with their sizes."""
        self.set_aside: list[str] = []
        self._hidden = self.path / _HIDDEN
        self._file = self._hidden / f"{dataset.lower().replace('/', '_')}.jsonl"
        self._store = str(store.resolve()) if store else ""
        self.notes: dict[str, Note] = {}
        for line in self._file.read_bytes().splitlines() if self._file.exists() else ():
            with suppress(ValidationError):  # a crash may have torn it
                note = Note.model_validate_json(line)
                self.notes[note.about] = note

    def drafts(self) -> TemporaryDirectory[str]:
        """A place that ingest does not look into. What a killed run left goes a day later."""
        self._hidden.mkdir(parents=True, exist_ok=True)
        for old in self._hidden.glob("drafts-*"):
            with suppress(OSError):
                if time.time() - old.stat().st_mtime > _ABANDONED_SECONDS:
                    remove(old)
        return TemporaryDirectory(prefix="drafts-", dir=self._hidden, ignore_cleanup_errors=True)

    def keep(self, draft: Path) -> None:
        """A checked download gets its name in one step. One in place of a user's file is theirs."""
        path = self.path / draft.name
        is_ours = not path.exists() or self._is_droppable(path)
        if path.exists() and not (self._is_unchanged(path) or cmp(path, draft, shallow=False)):
            aside = path.rename(path.with_name(f"{path.name}.{time.time_ns()}.replaced"))
            self.set_aside.append(aside.name)
        sync(draft)
        signature = _signature(draft)
        # Noted first: a note without its file matches nothing, and so does no harm.
        self.note(path.name, signature=signature, bound_for=self._store * is_ours)
        draft.replace(path)
        self.arrived.append((path, signature[0]))

    def drop(self, path: Path) -> bool:
        """Delete a file that the store has, if fetch got it for that store and it is unchanged."""
        if is_ours := self._is_droppable(path):
            path.unlink(missing_ok=True)
        return is_ours

    def note(self, about: str, **facts: object) -> None:
        note = Note.model_validate({"about": about, "time": time.time(), **facts})
        with self._file.open("ab", buffering=0) as file:  # one write, so runs may share the file
            file.write(f"\n{note.model_dump_json(exclude_defaults=True)}".encode())
        self.notes[about] = note

    def _is_droppable(self, path: Path) -> bool:
        return self._is_unchanged(path) and self.notes[path.name].bound_for == self._store != ""

    def _is_unchanged(self, path: Path) -> bool:
        """Since fetch downloaded it."""
        note = self.notes.get(path.name) if path.parent == self.path and path.is_file() else None
        return note is not None and note.signature == _signature(path)


def _signature(path: Path) -> tuple[int, ...]:
    status = path.lstat()
    return status.st_size, status.st_mtime_ns
