"""The header of a Cluster Exchange Format file."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO

from magcat.errors import MagcatError

MOST_HEADER_BYTES = 8 * 2**20
MOST_HEADER_LINES = 100_000
MOST_INCLUDE_DEPTH = 8
MOST_INCLUDES = 256

Includes = Callable[[str], bytes]
"""Gives the contents of an included file, by name."""

_Statement = tuple[str, str, tuple[str, ...]]
"""Where it stands, its key and its values."""

_REMEMBERED_LINES = 4096
_BEFORE_COMMENT = re.compile(r'(?:[^"!\\]+|"[^"]*"|\\)*+')
_BEFORE_CONTINUATION = re.compile(r'((?:[^"!,]++|"[^"]*"|,(?!\s*\\))*+,)\s*\\')
_VALUE = re.compile(r'\s*(?:"([^"]*)"\s*|([^,]*))(?:,|$)')
_STATEMENT = re.compile(r"\s*(\w+)\s*=(.*)", re.DOTALL)


@dataclass
class Header:
    metadata: dict[str, list[str]] = field(default_factory=dict)
    variables: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """Each variable's keys, in the order of the fields of a record."""
    marker: str = "\n"
    closing_word: str = ""
    """Empty where the data run to the end of the file."""


def read_header(stream: IO[bytes], includes: Includes) -> Header:
    """Read up to the first record, and leave the stream there."""
    header = Header()
    block, name = "", ""
    for where, key, values in _Statements(includes).of(stream):
        value = values[0] if values else ""
        if key in ("START_META", "START_VARIABLE", "DATA_UNTIL") and block:
            raise MagcatError(f"{where}: END_{block} = {name} is missing")
        if key == "START_META":
            block, name = "META", value.upper()
            header.metadata.setdefault(name, [])
        elif key == "START_VARIABLE":
            if value in header.variables:
                raise MagcatError(f"{where}: {value} is declared twice")
            block, name = "VARIABLE", value
            header.variables[name] = {}
        elif key in ("END_META", "END_VARIABLE"):
            if key != f"END_{block}":
                raise MagcatError(f"{where}: {key} has no start")
            block = ""
        elif block == "VARIABLE" and key == "DATA":
            header.variables[name].setdefault(key, []).extend(values)
        elif block == "VARIABLE":
            header.variables[name][key] = list(values)
        elif block == "META" and key == "ENTRY":
            header.metadata[name] += values
        elif key == "END_OF_RECORD_MARKER":
            header.marker = "\n" if value in ("", "\\n") else value
            if not re.fullmatch(r"[\n#$%&'()*;<=>?@\[\]^`{|}~]", header.marker):
                raise MagcatError(f"{where}: {value!r} cannot mark the end of a record")
        elif key == "DATA_UNTIL" and value:
            header.closing_word = "" if value.upper() == "EOF" else value
            return header
    raise MagcatError("its header has no DATA_UNTIL line: it is cut short, or only a header")


class _Statements:
    """`KEY = values` lines, with comments dropped, continuations joined and includes followed."""

    def __init__(self, includes: Includes) -> None:
        self._includes = includes
        self._bytes_left = MOST_HEADER_BYTES
        self._lines_left = MOST_HEADER_LINES
        self._included = 0

    def of(self, stream: IO[bytes], parents: tuple[str, ...] = ()) -> Iterator[_Statement]:
        pending: list[str] = []
        for number, line in enumerate(self._lines(stream), 1):
            kept, is_continued = _without_comment(line)
            if is_continued:
                pending.append(kept)
            if is_continued or not kept:
                continue
            where = f"line {number}" + (f" of {parents[-1]}" if parents else "")
            key, values = _statement("".join(pending) + kept)
            pending.clear()
            if not key:
                cause = "is not KEY = value" if line.endswith(b"\n") else "is cut short"
                raise MagcatError(f"{where} of the header {cause}: {kept[:40]!r}")
            if key == "INCLUDE":
                yield from self._include(values[0] if values else "", parents)
            else:
                yield where, key, values

    def _include(self, name: str, parents: tuple[str, ...]) -> Iterator[_Statement]:
        self._included += 1
        if name in parents:
            raise MagcatError(f"{name} includes itself")
        if len(parents) >= MOST_INCLUDE_DEPTH or self._included > MOST_INCLUDES:
            raise MagcatError(
                f"its includes are past the limit of {MOST_INCLUDES}, {MOST_INCLUDE_DEPTH} deep"
            )
        return self.of(io.BytesIO(self._includes(name)), (*parents, name))

    def _lines(self, stream: IO[bytes]) -> Iterator[bytes]:
        while line := stream.readline(self._bytes_left + 1):
            self._bytes_left -= len(line)
            self._lines_left -= 1
            if min(self._bytes_left, self._lines_left) < 0:
                raise MagcatError(
                    f"its header is past the limit of 8 MiB or {MOST_HEADER_LINES:,} lines"
                )
            if not line.endswith(b"\n") and line.count(b"\r") > 1:
                raise MagcatError("its lines end in CR alone; save it with LF or CRLF line ends")
            yield line


# The files of one dataset share nearly all their header, which can be longer than their records.
@lru_cache(_REMEMBERED_LINES)
def _without_comment(raw: bytes) -> tuple[str, bool]:
    """A line's text, and whether the next line continues it."""
    line = raw.decode("utf-8-sig", errors="replace")
    if "\\" in line and (continued := _BEFORE_CONTINUATION.match(line)):
        return continued[1], True
    kept = line[: _BEFORE_COMMENT.match(line).end()]  # type: ignore[union-attr]
    has_stray_quote = line[len(kept) :].startswith('"')  # as descriptions in real headers do
    return (line if has_stray_quote else kept).strip(), False


@lru_cache(_REMEMBERED_LINES)
def _statement(text: str) -> tuple[str, tuple[str, ...]]:
    """The key in capitals, or "" if there is none, and the values."""
    if not (statement := _STATEMENT.fullmatch(text)):
        return "", ()
    values = (found for found in _VALUE.finditer(statement[2].strip()) if found[0])
    return statement[1].upper(), tuple(v[2].strip() if v[1] is None else v[1] for v in values)
