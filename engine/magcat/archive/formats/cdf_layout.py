"""The byte layout of a CDF, for what pycdfpp does not do.

pycdfpp crashes or hangs on a file that is cut short or has a wrong offset. It ignores checksums,
so that a flipped bit gives wrong numbers. And it loads a variable only as a whole.
"""

import hashlib
import io
import re
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, NamedTuple

from isal import isal_zlib

from magcat.archive.formats.allowance import Allowance
from magcat.errors import MagcatError

MAGIC_V3 = bytes.fromhex("cdf30001")
MAGICS = (MAGIC_V3, bytes.fromhex("cdf26002"), bytes.fromhex("0000ffff"))
_PLAIN, _COMPRESSED = bytes.fromhex("0000ffff"), bytes.fromhex("cccc0001")
# Record types.
_CDR, _GDR, _R_VARIABLE, _ATTRIBUTE, _ENTRY, _INDEX, _VALUES, _Z_VARIABLE, _Z_ENTRY = range(1, 10)
_CCR, _CPR, _ZIPPED_VALUES = 10, 11, 13
# Bytes of one value, by data type.
_SIZES = {
    **dict.fromkeys([1, 11, 41, 51, 52], 1),
    **dict.fromkeys([2, 12], 2),
    **dict.fromkeys([4, 14, 21, 44], 4),
    **dict.fromkeys([8, 22, 31, 33, 45], 8),
    32: 16,
}
_TEXT_TYPES = (51, 52)
_MOST_DIMENSIONS = 10
_MOST_HEADER_BYTES = 64 * 2**20
_RLE, _GZIP = 1, 5
_IS_ONE_FILE, _HAS_MD5 = 0b10, 0b1100  # flags of the file
_IS_COMPRESSED = 0b100  # a flag of a variable
_PIECE = 2**18


class _Storage(NamedTuple):
    """Where and how a variable's values lie."""

    index_offset: int = 0
    method: int = 0
    is_sparse: bool = False


class Layout:
    """A CDF's internal records. Each starts with its size and its type."""

    def __init__(self, file: IO[bytes], allowance: Allowance | None = None) -> None:
        """`allowance` is that of the packed file out of which this one came."""
        self._file = file
        self._size = file.seek(0, io.SEEK_END)
        self._allowance = allowance or Allowance(self._size)
        magic = self._read(0, 8)
        self._magic = magic[:4]
        if self._magic not in MAGICS or magic[4:] not in (_PLAIN, _COMPRESSED):
            raise MagcatError("damaged: it starts like a CDF but is not one")
        self.is_compressed = magic[4:] == _COMPRESSED
        # "o" in a layout below is an offset or a size, whose width depends on the version.
        self._offset_code, self._name = ("q", "256s") if self._magic == MAGIC_V3 else ("i", "64s")
        self._storage: dict[bytes, _Storage] = {}
        self._header_bytes = 0

    def check_length(self) -> None:
        if self._size < (length := self._length()):
            raise MagcatError(f"cut short: it has {self._size:,} of its {length:,} bytes")

    def check_links(self) -> None:
        """Follow every offset and count that pycdfpp will trust."""
        start, version, release, _, flags = self._record(8, _CDR, "o4i")
        if not flags & _IS_ONE_FILE:
            raise MagcatError("it is a multi-file CDF; make one file of it with cdfconvert")
        *heads, attributes, _, r_count, _, _, r_rank, z_count = self._record(start, _GDR, "4o5i")
        self._expect(0 <= r_rank <= _MOST_DIMENSIONS, start)
        unused = "128x" if (version, release) < (2, 5) else ""
        for kind, head, count in zip(
            (_R_VARIABLE, _Z_VARIABLE), heads, (r_count, z_count), strict=True
        ):
            self._check_variables(kind, head, count, f"iiooii12x{unused}iioi{self._name}")
        before_value = self._width("oio9i")
        for offset, _, fields in self._header(attributes, _ATTRIBUTE, "o5io"):
            self._expect(1 <= fields[1] <= 4, offset)
            for kind, head in ((_ENTRY, fields[0]), (_Z_ENTRY, fields[-1])):
                for place, size, (_, data_type, number, length) in self._header(head, kind, "4i"):
                    room = size - before_value
                    fits = data_type in _SIZES and 0 <= length * _SIZES[data_type] <= room
                    self._expect(fits and 0 <= number < 2**20, place)

    def _check_variables(self, kind: int, head: int, count: int, layout: str) -> None:
        numbers = []
        for offset, size, fields in self._header(head, kind, layout):
            data_type, last, index, _, flags, sparse, length, number, packing, _, name = fields
            most = 2**20 if data_type in _TEXT_TYPES else 1
            self._expect(data_type in _SIZES and last >= -1 and 0 < length <= most, offset)
            if kind == _Z_VARIABLE:
                (rank,) = self._unpack(offset + self._width(f"oio{layout}"), "i")
                self._expect(0 <= rank <= _MOST_DIMENSIONS and 8 * rank < size, offset)
            method = self._method(packing) if flags & _IS_COMPRESSED or packing > 0 else 0
            self._storage[name.partition(b"\0")[0]] = _Storage(index, method, bool(sparse))
            numbers.append(number)
        self._expect(len(numbers) == count and sorted(numbers) == list(range(count)), head)

    def check_md5(self) -> None:
        """Compare the checksum that may follow the last record."""
        length = self._length()
        # A compressed file hides its flags, but nothing else would follow its last record.
        is_declared = self.is_compressed or self._record(8, _CDR, "o4i")[-1] & _HAS_MD5 == _HAS_MD5
        if is_declared and self._size == length + 16:
            digest = hashlib.md5(usedforsecurity=False)
            for piece in self._pieces(0, length):
                digest.update(piece)
            if digest.digest() != self._read(length, 16):
                raise MagcatError("damaged: its contents do not match its MD5 checksum")

    def inflated(self) -> Iterator[bytes]:
        """A file that is compressed as a whole, as the pieces of a plain CDF."""
        (last,) = self._record(8, _CCR, "o")
        start = 8 + self._width("oiooi")
        yield self._magic + _PLAIN
        yield from self._inflate(self._method(last), start, 8 + self._unpack(8, "o")[0] - start)

    def values(self, name: str, record_bytes: int, records: int) -> Iterator[bytes]:
        """The stored bytes of a variable's records, in pieces that may split a record."""
        storage, done = self._storage.get(name.encode(), _Storage()), 0
        for first, last, offset in self._blocks(storage.index_offset, set()):
            if done >= records or first != done or last < first:
                break
            # A block may have room for more records than were written.
            wanted = (min(last + 1, records) - first) * record_bytes
            for piece in self._block(storage.method, offset, wanted):
                yield piece[:wanted]
                wanted = max(wanted - len(piece), 0)
            if wanted:
                raise MagcatError(f"damaged: a block of {name} is too short")
            done = last + 1
        if done < records and storage.is_sparse:
            raise MagcatError(f"{name} has sparse records, which are not supported")
        if done < records:
            raise MagcatError(f"damaged: {name} lacks record {done}")

    def _block(self, method: int, offset: int, wanted: int) -> Iterator[bytes]:
        size, kind = self._unpack(offset, "oi")
        if kind == _VALUES:
            return self._pieces(offset + self._width("oi"), min(wanted, size - self._width("oi")))
        _, zipped = self._record(offset, _ZIPPED_VALUES, "io")
        return self._inflate(method, offset + self._width("oiio"), zipped)

    def _blocks(self, head: int, seen: set[int], depth: int = 0) -> Iterator[tuple[int, int, int]]:
        """The first record, last record and offset of each block under an index record."""
        for offset, size, (slots, used) in self._chain(head, _INDEX, "ii", seen):
            self._expect(0 <= used <= slots < size and depth < 16, offset)
            table = self._unpack(offset + self._width("oioii"), f"{2 * slots}i{slots}o")
            for first, last, child in (table[slot::slots] for slot in range(used)):
                if self._unpack(child, "oi")[1] == _INDEX:
                    yield from self._blocks(child, seen, depth + 1)
                else:
                    yield first, last, child

    def _header(self, head: int, kind: int, layout: str) -> Iterator[tuple[int, int, list]]:
        """A chain of the records that pycdfpp holds in memory."""
        for record in self._chain(head, kind, layout, set()):
            self._header_bytes += record[1]
            if self._header_bytes > _MOST_HEADER_BYTES:
                raise MagcatError("its attributes and declarations pass the limit of 64 MiB")
            yield record

    def _chain(
        self, offset: int, kind: int, layout: str, seen: set[int]
    ) -> Iterator[tuple[int, int, list]]:
        """The offset, size and fields of each record in a linked list."""
        packer = _packer("oio" + layout, self._offset_code)
        while offset:
            size, found, following, *fields = packer.unpack(self._read(offset, packer.size))
            is_sound = found == kind and packer.size <= size <= self._size - offset
            self._expect(is_sound and offset not in seen, offset)
            seen.add(offset)
            yield offset, size, fields
            offset = following

    def _inflate(self, method: int, offset: int, size: int) -> Iterator[bytes]:
        if method not in _INFLATERS:
            raise MagcatError("it is compressed by neither gzip nor RLE; rewrite it with gzip")
        try:
            for piece in _INFLATERS[method](self._pieces(offset, size)):
                self._allowance.spend(len(piece))
                yield piece
        except EOFError:
            raise MagcatError(
                f"damaged: the compressed data at byte {offset:,} have no end"
            ) from None

    def _pieces(self, offset: int, size: int) -> Iterator[bytes]:
        for start in range(offset, offset + size, _PIECE):
            yield self._read(start, min(_PIECE, offset + size - start))

    def _length(self) -> int:
        """Where the file says that its last record ends."""
        if self.is_compressed:
            return self._record(8, _CCR, "o")[0] + self._width("oi4i")
        return self._record(self._record(8, _CDR, "o")[0], _GDR, "4o")[3]

    def _method(self, offset: int) -> int:
        method, _, parameters = self._record(offset, _CPR, "3i")
        self._expect(0 <= parameters < 8, offset)
        return method

    def _expect(self, is_sound: bool, offset: int) -> None:
        if not is_sound:
            raise MagcatError(f"damaged at byte {offset:,}")

    def _record(self, offset: int, kind: int, layout: str) -> tuple:
        _, found, *fields = self._unpack(offset, f"oi{layout}")
        self._expect(found == kind, offset)
        return tuple(fields)

    def _unpack(self, offset: int, layout: str) -> tuple:
        packer = _packer(layout, self._offset_code)
        return packer.unpack(self._read(offset, packer.size))

    def _width(self, layout: str) -> int:
        return _packer(layout, self._offset_code).size

    def _read(self, offset: int, size: int) -> bytes:
        if offset < 0 or offset + size > self._size:
            raise MagcatError(f"cut short or damaged: it ends at byte {self._size:,}, too early")
        self._file.seek(offset)
        return self._file.read(size)


def _from_gzip(pieces: Iterator[bytes]) -> Iterator[bytes]:
    stream = isal_zlib.decompressobj(wbits=31)
    for zipped in pieces:
        # The bound keeps a block of zeros from filling memory.
        while not stream.eof and (piece := stream.decompress(zipped, 8 * _PIECE)):
            yield piece
            zipped = stream.unconsumed_tail
    if not stream.eof:
        raise EOFError


def _from_rle(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """A zero is followed by the number of further zeros."""
    rest = b""
    for piece in pieces:
        packed = rest + piece
        rest = bytes((len(packed) - len(packed.rstrip(b"\0"))) % 2)  # a zero without its number
        yield re.sub(rb"(?s)\0.", lambda run: bytes(run[0][1] + 1), packed.removesuffix(rest))
    if rest:
        raise EOFError


_INFLATERS = {_GZIP: _from_gzip, _RLE: _from_rle}


@lru_cache
def _packer(layout: str, offset_code: str) -> struct.Struct:
    return struct.Struct(">" + layout.replace("o", offset_code))
