"""An object as a file. A header costs one small request, and a long read a few large ones."""

import io
from typing import Any

lazy from magcat.files.s3path import S3Path

_FIRST_BYTES, _MOST_BYTES = 2**18, 2**24
_GROWTH = 8


class Stream(io.RawIOBase):
    def __init__(self, path: S3Path) -> None:
        self._path = path
        self._position = self._start = 0
        self._held, self._status = path.read_range(0, _FIRST_BYTES)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._status.st_size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._status.st_size:
            return 0
        if not 0 <= self._position - self._start < len(self._held):
            self._fetch()
        piece = memoryview(self._held)[self._position - self._start :][: len(buffer)]
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)

    def _fetch(self) -> None:
        goes_on = self._position == self._start + len(self._held)
        size = min(_GROWTH * len(self._held), _MOST_BYTES) if goes_on else _FIRST_BYTES
        data, status = self._path.read_range(self._position, size)
        if status.etag != self._status.etag:
            raise OSError(f"{self._path}: changed while it was being read")
        self._start, self._held = self._position, data
