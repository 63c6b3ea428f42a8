"""Where bytes lie: on a disk or on S3. No other code tells the two apart.

An `S3Path` reads and lists like a `Path`. What pathlib lacks is here, with a side for each.
"""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

from magcat.errors import MagcatError
from magcat.files import disk, s3
from magcat.files.s3path import S3Path

Location = Path | S3Path

_URL = re.compile(r"(s3a?|gs|az|abfs|https?|ftp):/", re.IGNORECASE)


def locate(where: str | PathLike[str] | S3Path, folder: Location = Path()) -> Location:
    """What a user typed, taken from `folder` unless it is absolute."""
    if isinstance(where, S3Path):
        return where
    path = Path(where)
    if url := _URL.match(f"{path}/"):
        if url[1].lower() != "s3":
            raise MagcatError("only paths on a file system and s3:// URLs are supported")
        return S3Path(*path.parts[1:])
    path = path.expanduser()
    return path if path.is_absolute() else folder / path


def lookalike(path: Location) -> str:
    """The end of a message about a missing path: a neighbour on the disk with nearly its name."""
    if isinstance(path, S3Path) or path.exists():
        return ""
    nearest = get_close_matches(path.name, [each.name for each in path.parent.glob("*")], 1, 0.8)
    return f"; did you mean {path.with_name(nearest[0])}?" if nearest else ""


def is_within(path: Location, folder: Location) -> bool:
    return path.parts[: len(folder.parts)] == folder.parts


def publishing(path: Location, *, replace: bool = True) -> AbstractContextManager[Path]:
    """Give a draft to write, which becomes `path` in one step if the block ends well.

    Without `replace`, an existing `path` stays, and FileExistsError is raised. On a network, what
    exists may be this very draft, from a try whose answer was lost.
    """
    return _side(path).publishing(path, replace)


def publish_bytes(path: Location, data: bytes, *, replace: bool = True) -> None:
    with publishing(path, replace=replace) as draft:
        draft.write_bytes(data)


def publish_copy(original: Location, path: Location) -> None:
    with local_copy(original) as file, publishing(path) as draft:
        shutil.copyfile(file, draft)


def draft_folder(path: Location) -> Path:
    """Where to write the files of a new folder, which nobody may read until it is kept."""
    return _side(path).draft_folder(path)


def keep_folder(draft: Path, path: Location) -> None:
    """Return once the draft's files lie at `path`, safe from a power cut."""
    _side(path).keep_folder(draft, path)


def scratch_folder(path: Location) -> Path:
    """A folder on a disk, for large temporary files of the work that makes `path`."""
    return _side(path).scratch_folder(path)


def local_copy(path: Location) -> AbstractContextManager[Path]:
    """The file on a disk, for a library that reads nothing else."""
    return _side(path).local_copy(path)


def read_range(path: Location, offset: int, size: int) -> tuple[bytes, int]:
    """Up to `size` bytes, and the size of the whole file."""
    return _side(path).read_range(path, offset, size)


def read_ahead(path: Location) -> int:
    """How many bytes cost about as much to read as to ask for."""
    return _side(path).READ_AHEAD


def names_after(folder: Location, name: str) -> list[str]:
    """The names in a folder of files that sort after `name`, in any order. It may be absent."""
    return _side(folder).names_after(folder, name)


def signature(path: Location) -> tuple[int, ...]:
    """A file's size, then numbers that change whenever it does."""
    return _side(path).signature(path)


def remove(path: Location) -> None:
    """Delete a file, or a folder with all in it, if it is there."""
    _side(path).remove(path)


def overlapped[Item, Result](
    where: Location, read: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `map`, but several at once if reading from `where` is mostly waiting."""
    return _side(where).overlapped(read, items)


def _side(path: Location) -> Any:
    return s3 if isinstance(path, S3Path) else disk
