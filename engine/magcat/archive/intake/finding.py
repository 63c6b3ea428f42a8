"""The files that paths, folders and globs name, and which of them a store has already."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from magcat.archive.formats.containers import FILE_SUFFIXES, TAR_SUFFIXES
from magcat.digests import digest_of
from magcat.errors import MagcatError
from magcat.files import Location, is_within, locate, signature
from magcat.store.entries import Source
from magcat.store.state import State

_DATA_SUFFIXES = FILE_SUFFIXES + TAR_SUFFIXES
_SECONDS_A_FILE = 0.003


@dataclass(frozen=True)
class File:
    path: Location
    signature: tuple[int, ...]
    """OMNI is revised under the same name and size, and copies may keep the modification time."""
    named: bool
    """The user gave this very file, rather than a folder or glob that holds it."""

    @property
    def size(self) -> int:
        return self.signature[0]

    @property
    def reading_seconds(self) -> float:
        """A guess, to tell a tiny job from one that repays a cluster."""
        name = self.path.name.lower()
        rate = 1e9 if name.endswith(".cdf") else 5e7 if name.endswith("gz") else 3e8
        return _SECONDS_A_FILE + self.size / rate

    def id_of(self, member: str) -> int:
        """Never 0, and exact even as a JSON double."""
        return int(digest_of([str(self.path), member, self.signature])[:13], 16) + 1

    def source(self, member: str, order: int, error: str = "") -> Source:
        """The record of a member, or with an empty name, of the file itself."""
        return Source(
            id=self.id_of(member),
            path=str(self.path),
            member=member,
            signature=self.signature,
            order=order,
            error=error,
        )


class Ledger:
    """What a store's log says of the files that it has met."""

    def __init__(self, state: State) -> None:
        self._sources = state.sources
        partitions = state.current.partitions.values() if state.current else ()
        self.damaged = [partition for partition in partitions if partition.name in state.damaged]
        lost = [state.sources[key] for partition in self.damaged for key in partition.sources]
        # By digest too, since the file may have been moved or downloaded again.
        self._needed = {name for source in lost for name in (source.location, source.digest)}
        self._paths: dict[str, list[Source]] = defaultdict(list)
        self._digests: dict[str, Source] = {}
        for source in sorted(state.sources.values(), key=lambda source: source.order):
            self._paths[source.path].append(source)
            if source.records and not source.error:
                self._digests[source.digest] = source

    @property
    def ingested(self) -> list[Location]:
        return [locate(path) for path, met in self._paths.items() if not met[-1].error]

    def has_met(self, file: File) -> bool:
        return file.id_of("") in self._sources

    def has(self, file: File, member: str = "") -> bool:
        """Whether reading it again would be of no use."""
        known = self._sources.get(file.id_of(member))
        if known is None:
            return False
        # A delivery is done only when each of its members is.
        members = [known] if member else self._paths[known.path]
        return not any(
            self._needed & {each.location, each.digest}
            or (each.error and each.signature == file.signature)
            for each in members
        )

    def has_failure(self, source: Source) -> bool:
        return source.id in self._sources and self._sources[source.id].error == source.error

    def keeping_rank(self, source: Source) -> Source:
        """A file that was only touched or moved must not overrule those that came after it."""
        earlier = self._paths.get(source.path, [])
        here = [old for old in earlier if old.member == source.member and not old.error]
        before = here[-1] if here else self._digests.get(source.digest)
        if before and before.digest == source.digest:
            return source.model_copy(update={"order": before.order})
        return source


def find_files(
    paths: Iterable[Location], known: Collection[Location], store: Location
) -> tuple[list[File], dict[str, str]]:
    """The files to consider, and those passed over, with the reason."""
    named: dict[Location, bool] = {}
    skipped = {}
    for path in paths:
        if path.exists() and not path.is_dir():
            if path.suffix.lower() != ".fmt":  # which is read with its listing
                named[path.resolve()] = True
            continue
        found = [file for file in _expand(path) if not is_within(file, store)]
        for file in found:
            if file.name.lower().endswith(_DATA_SUFFIXES) or file.suffix == path.suffix == ".csv":
                named.setdefault(file.resolve(), False)
            elif file.suffix.lower() != ".fmt":
                skipped[str(file)] = "not named like a data file"
        # Users delete raw files once they are in, and their recipes must still run.
        if not found and not _once_held(path, known, store):
            cause = "the folder is empty" if path.is_dir() else "no such file or folder"
            raise MagcatError(f"{path}: {cause}")
    ordered = sorted(named, key=lambda path: path.parts)
    return [File(path, signature(path), named[path]) for path in ordered], skipped


def _expand(path: Location) -> Iterator[Location]:
    """Folders are searched to any depth. Hidden files are left out, as by a shell."""
    base = next(folder for folder in (path, *path.parents) if folder.exists())
    root, seen = base.resolve(), set[Location]()
    for match in [root] if base == path else root.glob("/".join(path.parts[len(base.parts) :])):
        if not any(part.startswith(".") for part in match.parts[len(root.parts) :]):
            yield from _walk(match, seen)


def _walk(path: Location, seen: set[Location]) -> Iterator[Location]:
    """Links to folders are followed, but no folder is entered twice."""
    if not path.is_dir():
        yield path
    elif path.resolve() not in seen:
        seen.add(path.resolve())
        for child in path.iterdir():
            if not child.name.startswith("."):
                yield from _walk(child, seen)


def _once_held(path: Location, files: Iterable[Location], store: Location) -> bool:
    """Judged from the folder that it shares with the store, which may have moved since."""
    path = path.resolve()
    shared = next((folder for folder in path.parents if is_within(store, folder)), None)
    tail = PurePosixPath(*path.parts[len(shared.parts) if shared else 0 :])
    return any(
        each.parts[-len(tail.parts) :] == tail.parts or PurePosixPath(*each.parts).match(str(tail))
        for file in files
        for each in (file, *file.parents)
    )
