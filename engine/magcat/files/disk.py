"""The disk's side. A crash or a power cut leaves the old state or the new, never a mix."""

import os
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from uuid import uuid4

READ_AHEAD = 0
_MOST_CACHED_BYTES = 4 * 2**20
_SYNCS_AT_ONCE = 8

local_copy = nullcontext
overlapped = map


@contextmanager
def publishing(path: Path, replace: bool) -> Iterator[Path]:
    _make_folder(path.parent)
    draft = path.with_name(f".{path.name}.{uuid4().hex}.draft")
    try:
        yield draft
        sync(draft)
        if replace:
            draft.replace(path)
        else:
            path.hardlink_to(draft)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def draft_folder(path: Path) -> Path:
    _make_folder(path.parent)
    return path


def keep_folder(draft: Path, path: Path) -> None:
    # The disk serves syncs that wait together with one flush.
    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as threads:
        list(threads.map(sync, [*draft.rglob("*"), draft, draft.parent]))


def scratch_folder(path: Path) -> Path:
    return path.parent  # the system's temporary folder is often in memory


def read_range(path: Path, offset: int, size: int) -> tuple[bytes, int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.pread(descriptor, size, offset), os.fstat(descriptor).st_size
    finally:
        os.close(descriptor)


def names_after(folder: Path, name: str) -> list[str]:
    try:
        return [each for each in os.listdir(folder) if each > name]  # noqa: PTH208
    except FileNotFoundError, NotADirectoryError:
        return []


def signature(path: Path) -> tuple[int, ...]:
    status = path.stat() if path.exists() else path.lstat()  # a broken link fails when it is read
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def remove(path: Path) -> None:
    if path.is_dir():
        with suppress(FileNotFoundError):  # another run is removing it too
            shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _make_folder(path: Path) -> None:
    if path.is_file():  # mkdir's FileExistsError would pass for a rival's commit
        raise NotADirectoryError(f"{path} is a file, so nothing can be written under it")
    if not path.is_dir():
        _make_folder(path.parent)
        path.mkdir(exist_ok=True)
        sync(path.parent)


def sync(path: Path) -> None:
    """Force a file's bytes, or a folder's entries, to the disk.

    A large file then leaves the page cache, so that writing a mission keeps reusing a few pages
    and does not push everything else out of memory.
    """
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if sys.platform == "linux" and os.fstat(descriptor).st_size > _MOST_CACHED_BYTES:
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    finally:
        os.close(descriptor)
