"""Get at the bytes of a file, through gzip and tar, and tell its format from them."""

import gzip
import io
import os
import re
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from isal import igzip, isal_zlib

from magcat.archive.formats.allowance import Allowance
from magcat.archive.formats.cdf_layout import MAGICS
from magcat.archive.formats.cef_header import MOST_HEADER_BYTES
from magcat.errors import MagcatError
from magcat.files import Location

INCLUDE_PATH = "MAGCAT_CEF_INCLUDE"
TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz")
FILE_SUFFIXES = tuple(
    suffix + packing
    for suffix in (".cdf", ".cef", ".dat", ".asc", ".lst", ".ocb", ".eab", ".idl", ".sav")
    for packing in ("", ".gz")
)

_GZIP_ERRORS: Any = (isal_zlib.error, gzip.BadGzipFile)
_HEAD_BYTES = 2**16
_MOST_INCLUDED_BYTES = 64 * 2**20
_MOST_MEMBERS, _MOST_MEMBER_HEADER_BYTES = 100_000, 2**18
_GZIP = b"\x1f\x8b"
_CEF = re.compile(
    rb"(^|\r)(\xef\xbb\xbf)?[ \t]*"
    rb"(FILE_NAME|FILE_FORMAT_VERSION|END_OF_RECORD_MARKER|INCLUDE|START_META|START_VARIABLE)\s*=",
    re.IGNORECASE | re.MULTILINE,
)
_REFUSALS = {
    rb"(\xef\xbb\xbf)?\s*\Z": "it is empty",
    rb"(\xef\xbb\xbf)?\s*<": "it is an HTML or XML page, as a failed download leaves",
    rb"\xff\xfe|\xfe\xff": "it is UTF-16 text; save it as UTF-8",
    rb"PK\x03\x04": "it is a zip archive or a workbook; unpack it, or save it as text",
    _GZIP: "it is gzipped more than twice; unpack it",
    rb"(?s).{257}ustar[\0 ]": "it is a tar within a tar; unpack the outer one",
    rb"version https://git-lfs": "it is a Git LFS pointer, not the data",
    rb"\0+\Z": "it starts with nothing but zero bytes",
    rb"[^\0]*\0": "it holds zero bytes, so it is not text, and it is neither a CDF nor a tar",
}


@dataclass
class Entry:
    """One data file, open at its start."""

    member: str
    """Its name in a tar, or ""."""
    name: str
    stream: io.BufferedReader
    plain: Location | None
    """Where the same bytes lie, unless they are packed."""
    includes: IncludeFinder
    allowance: Allowance

    @property
    def on_disk(self) -> Path | None:
        return self.plain if isinstance(self.plain, Path) else None

    @property
    def head(self) -> bytes:
        return self.stream.peek(_HEAD_BYTES)

    def format(self) -> str:
        """`cdf`, `cef`, `idl` or `table`."""
        head = self.head
        if head[:4] in MAGICS:
            return "cdf"
        if head[:4] in (b"SR\0\4", b"SR\0\6"):
            return "idl"
        for start, cause in _REFUSALS.items():
            if re.match(start, head):
                raise MagcatError(cause)
        return "cef" if _CEF.search(head) else "table"


def entries(path: Location) -> Iterator[Entry]:
    """The file itself, or each data file in a tar. An entry lasts until the next is asked for."""
    includes = IncludeFinder(path)
    with explained(), _open(path) as (stream, allowance):
        if not _is_tar(stream, path):
            plain = None if isinstance(stream.raw, _Gunzipped) else path
            yield Entry("", path.name, stream, plain, includes, allowance)
            return
        includes.is_tar = True
        for member, contents in _members(stream, allowance):
            name = PurePosixPath(member).name
            # An archive within is refused by name, not passed over. macOS adds "._" twins.
            is_data = name.lower().endswith((*FILE_SUFFIXES, *TAR_SUFFIXES, ".zip"))
            if is_data and not name.startswith("._"):
                yield Entry(member, name, _unpacked(contents, allowance), None, includes, allowance)


@contextmanager
def explained(member: str = "") -> Iterator[None]:
    """Turn the errors of unpacking into messages, and name the member that an error is about."""
    where = f"{member}: " if member else ""
    try:
        yield
    except EOFError as error:
        raise MagcatError(f"{where}cut short: the gzip data stop before their end") from error
    except _GZIP_ERRORS as error:
        raise MagcatError(f"{where}damaged gzip data ({error})") from error
    except (tarfile.TarError, RecursionError) as error:
        raise MagcatError(f"{where}the tar is cut short or damaged ({error})") from error
    except OSError as error:
        raise MagcatError(f"{where}{error.strerror or error}") from error
    except MagcatError as error:
        if not member:
            raise
        raise MagcatError(f"{where}{error}") from error


class NoIncludeError(MagcatError):
    """The file is in none of the places that are searched."""


class IncludeFinder:
    """Finds a CEF's includes: in its tar, beside the file, then on the search path."""

    def __init__(self, path: Location) -> None:
        self._path = path
        self.is_tar = False

    def __call__(self, name: str) -> bytes:
        if not re.fullmatch(r"[^/\\:\0]+", name) or name == "..":
            raise MagcatError(f"it includes {name!r}, but an include must be a bare file name")
        if self.is_tar and name in self._in_tar:
            text, *rivals = self._in_tar[name]
            if rivals:
                raise MagcatError(f"the tar holds different files named {name}; unpack it")
            return text
        search_path = filter(None, os.environ.get(INCLUDE_PATH, "").split(os.pathsep))
        folders = [folder.resolve() for folder in (self._path.parent, *map(Path, search_path))]
        for folder in folders:
            if (path := (folder / name).resolve()).is_file():
                if path.parent not in folders:
                    raise MagcatError(
                        f"{name} is a link to a file in {path.parent}; "
                        f"to allow that, add the folder to {INCLUDE_PATH}"
                    )
                with path.open("rb") as file:
                    return file.read(MOST_HEADER_BYTES + 1)
        raise NoIncludeError(
            f"it includes {name}, which is neither beside it nor in a folder of {INCLUDE_PATH}"
        )

    @cached_property
    def _in_tar(self) -> dict[str, set[bytes]]:
        # A pass of its own, since a header may come after the file that includes it.
        headers: dict[str, set[bytes]] = {}
        room = _MOST_INCLUDED_BYTES
        with _open(self._path) as (stream, allowance):
            for member, contents in _members(stream, allowance):
                if member.lower().endswith((".ceh", ".fmt")):
                    text = contents.read(room + 1)
                    headers.setdefault(PurePosixPath(member).name, set()).add(text)
                    if (room := room - len(text)) < 0:
                        raise MagcatError("its header files are larger than the limit of 64 MiB")
        return headers


@contextmanager
def _open(path: Location) -> Iterator[tuple[io.BufferedReader, Allowance]]:
    with path.open("rb", buffering=0) as file:
        allowance = Allowance(file.seek(0, io.SEEK_END))
        file.seek(0)
        with _unpacked(file, allowance) as stream:
            yield stream, allowance


def _unpacked(raw: Any, allowance: Allowance) -> io.BufferedReader:
    """The stream without its gzip. Browsers sometimes add a second."""
    stream = io.BufferedReader(raw, _HEAD_BYTES)
    for _ in range(2):
        if stream.peek(2).startswith(_GZIP):
            stream = io.BufferedReader(_Gunzipped(stream, allowance), _HEAD_BYTES)
    return stream


class _Gunzipped(io.RawIOBase):
    """Counts what it inflates, skipped bytes too."""

    def __init__(self, packed: IO[bytes], allowance: Allowance) -> None:
        self._file, self._allowance = igzip.IGzipFile(fileobj=packed, mode="rb"), allowance

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._file.tell()

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        self._allowance.spend(count)
        return count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._allowance.spend(max(offset - self.tell(), 0))
        return self._file.seek(offset, whence)


class _Member(tarfile.TarInfo):
    def _proc_member(self, tar: tarfile.TarFile) -> tarfile.TarInfo:
        """The hook that tarfile gives subclasses. It would read a long name whole, at any size."""
        if not self.isfile() and self.size > _MOST_MEMBER_HEADER_BYTES:
            raise MagcatError("a member's name and attributes pass the limit of 256 KiB")
        member = super()._proc_member(tar) if self.size >= 0 else self  # type: ignore[misc]
        if member.size < 0:  # tarfile would go back, and round for ever
            raise tarfile.ReadError("a size is negative")
        return member


def _is_tar(stream: io.BufferedReader, path: Location) -> bool:
    head = stream.peek(_HEAD_BYTES)
    is_empty_tar = 0 < len(head) <= tarfile.RECORDSIZE and not any(head)
    return head[257:262] == b"ustar" or (is_empty_tar and path.name.lower().endswith(TAR_SUFFIXES))


def _members(stream: io.BufferedReader, allowance: Allowance) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=stream, mode="r:", tarinfo=_Member) as tar:
        seen = set()
        for number, member in enumerate(tar):
            if number == _MOST_MEMBERS:
                raise MagcatError(f"the tar has more than the limit of {_MOST_MEMBERS:,} members")
            allowance.spend(member.size * member.issparse())
            if member.isfile() and (contents := tar.extractfile(member)):
                if member.name in seen:
                    raise MagcatError(f"the tar holds two files named {member.name}")
                seen.add(member.name)
                yield member.name, contents
        # tarfile takes a missing or damaged header for the end. The true end is all zeros,
        # and reading it lets gzip compare its checksum.
        while piece := stream.read(_HEAD_BYTES):
            if piece.strip(b"\0"):
                raise MagcatError("the tar is damaged: not all of its files can be reached")
        if stream.tell() < tar.offset + 2 * tarfile.BLOCKSIZE:
            raise MagcatError("cut short: the tar has no end mark")
