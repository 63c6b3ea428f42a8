"""One variable of one partition: a Zarr v3 shard of blosc chunks with CRC-32C checksums.

zarr-python reads these, but magcat does not go through it: it gives fill values for a missing
chunk, and it rewrites a whole shard to add to it.
"""

from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
from numcodecs import blosc

from magcat.errors import DamagedError
from magcat.files import Location, read_ahead, read_range

blosc.use_threads = False  # each worker has one core
blosc._MUTEX_IS_INIT = True  # so no lock is needed, whose semaphore a killed process would leak

LITTLE_ENDIAN = {"name": "bytes", "configuration": {"endian": "little"}}
CHECKSUM = {"name": "crc32c"}
_LEVEL, _BLOCK_BYTES = 1, 2**18  # as small as level 5 on real spectra, and a third faster
_CHECKSUM_BYTES = 4
_INDEX_ENTRY_BYTES = 16
_UNPACKED_SIZE = slice(4, 8)  # in blosc's header


def codecs(dtype: str, chunk_shape: list[int]) -> list[dict[str, Any]]:
    """How Zarr's metadata names this layout."""
    compression = {
        "cname": "lz4",
        "clevel": _LEVEL,
        "shuffle": "shuffle",
        "typesize": np.dtype(dtype).itemsize,
        "blocksize": _BLOCK_BYTES,
    }
    sharding = {
        "chunk_shape": chunk_shape,
        "codecs": [LITTLE_ENDIAN, {"name": "blosc", "configuration": compression}, CHECKSUM],
        "index_codecs": [LITTLE_ENDIAN, CHECKSUM],
        "index_location": "end",
    }
    return [{"name": "sharding_indexed", "configuration": sharding}]


class ShardWriter:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
        self._path = path
        self._index: list[tuple[int, int]] = []
        self._size = 0

    def append(self, chunk: np.ndarray) -> None:
        offset = self._size
        self._write(blosc.compress(chunk, b"lz4", _LEVEL, blosc.SHUFFLE, _BLOCK_BYTES))
        self._index.append((offset, self._size - offset))

    def finish(self) -> int:
        """Write the index, and give the size of the file."""
        self._write(np.array(self._index, "<u8").tobytes())
        return self._size

    def _write(self, data: bytes) -> None:
        # Opened each time, since a task may feed more partitions than it may hold open files.
        with self._path.open("ab") as file:
            file.write(data)
            file.write(google_crc32c.value(data).to_bytes(_CHECKSUM_BYTES, "little"))
        self._size += len(data) + _CHECKSUM_BYTES


class ShardReader:
    """Where requests are dear, one takes a small shard whole, or several chunks of a large one."""

    def __init__(self, path: Location, size: int, chunks: int) -> None:
        self._path, self._size, self._ahead = path, size, read_ahead(path)
        self._held = (0, self._fetch(0, size) if size <= self._ahead else b"")
        index_size = chunks * _INDEX_ENTRY_BYTES + _CHECKSUM_BYTES
        self._index = self._read(size - index_size, index_size).view("<u8").reshape(chunks, 2)

    def read_into(self, chunk: int, out: np.ndarray) -> None:
        offset, size = self._index[chunk].tolist()
        start, held = self._held
        if size < self._ahead and not start <= offset <= start + len(held) - size:
            ends = self._index[chunk:].sum(axis=1) - offset
            self._held = (offset, self._fetch(offset, int(ends[ends <= self._ahead][-1])))
        packed = self._read(offset, size)
        # Another array's chunk has a sound checksum, and blosc would fill only a part of `out`.
        if int.from_bytes(packed[_UNPACKED_SIZE].tobytes(), "little") != out.nbytes:
            raise DamagedError(f"{self._path} holds chunks of another size than were written")
        blosc.decompress(packed, out)

    def _read(self, offset: int, size: int) -> np.ndarray:
        if not 0 <= offset < offset + size <= self._size:
            raise DamagedError(f"{self._path} has no room for the chunks that it should hold")
        start, data = self._held
        if not start <= offset <= start + len(data) - size:
            start, data = offset, self._fetch(offset, size)
        stored = np.frombuffer(data, np.uint8, size, offset - start)
        body, checksum = stored[:-_CHECKSUM_BYTES], stored[-_CHECKSUM_BYTES:].tobytes()
        if google_crc32c.value(body) != int.from_bytes(checksum, "little"):
            raise DamagedError(f"{self._path} is damaged (a checksum does not match)")
        return body

    def _fetch(self, offset: int, size: int) -> bytes:
        try:
            data, found = read_range(self._path, offset, size)
        except FileNotFoundError:
            raise DamagedError(f"{self._path} is missing") from None
        if found != self._size:
            raise DamagedError(f"{self._path} has {found} bytes, not {self._size}")
        return data
