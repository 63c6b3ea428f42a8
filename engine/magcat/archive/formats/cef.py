"""The Cluster Exchange Format: a header of `KEY = value` lines, then records of text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BufferedIOBase
from math import prod

import numpy as np

from magcat.archive.formats import cef_lines, clocks
from magcat.archive.formats.cef_header import Includes, read_header
from magcat.archive.formats.cef_lines import NUMBER, PADDING, RANGE, SKIP, TEXT, TEXT_BYTES, TIME
from magcat.archive.formats.document import BATCH_BYTES, Columns, Declaration
from magcat.errors import MagcatError
from magcat.times import to_ns
lazy from magcat.archive.formats import cef_scanner as scanner

MOST_RECORD_BYTES = 16 * 2**20
MOST_FIELDS = 2**20
MOST_DIMENSIONS = 10
_READ_BYTES, _ARROW_BYTES = 2**20, 8 * 2**20
_BLANKS = re.compile(rb"(?:\s+|!.*)*+")
_RANGE = "ISO_TIME_RANGE"
_KINDS = {
    **dict.fromkeys(["FLOAT", "DOUBLE", "INT", "BYTE"], "number"),
    **dict.fromkeys(["ISO_TIME", _RANGE], "time"),
}
_RECORD_COUNT = re.compile(
    rb"^[ \t]*![ \t]*RECORDS[ \t]*=[ \t]*(\d+)", re.IGNORECASE | re.MULTILINE
)


class Cef:
    def __init__(self, stream: BufferedIOBase, includes: Includes) -> None:
        self._stream = stream
        self._header = header = read_header(stream, includes)  # type: ignore[arg-type]
        self.metadata = {
            name: "".join(entries[:1]).strip() for name, entries in header.metadata.items()
        }
        self.variables = {name: _declare(name, keys) for name, keys in header.variables.items()}
        self._fields = sum(map(self._fields_of, self.variables))
        if self._fields > MOST_FIELDS:
            raise MagcatError(f"its records have more than the limit of {MOST_FIELDS:,} fields")

    def constant(self, name: str) -> np.ndarray:
        self._check_fill(name)
        try:
            values = np.array(self._header.variables[name]["DATA"], np.float64)
            return self._typed(name, values.reshape(self.variables[name].shape))
        except ValueError as error:
            raise MagcatError(f"the DATA of {name} are not numbers that fit its SIZES") from error

    def records(self, names: Sequence[str], shift: int) -> Iterator[Columns]:
        runs: list[list[int]] = []
        places, width = {}, 0
        for name, found in self.variables.items():
            actions = {"number": NUMBER, "text": TEXT, "time": RANGE if found.shape else TIME}
            action, fields = actions[found.kind] if name in names else SKIP, self._fields_of(name)
            if action == RANGE and fields != 1:
                raise MagcatError(f"{name} is not an {_RANGE}")
            if action == NUMBER:
                self._check_fill(name)
            if action in (NUMBER, TEXT):
                size = fields * (TEXT_BYTES if action == TEXT else 1)
                places[name], width = slice(width, width + size), width + size
            if runs and runs[-1][0] == action:
                runs[-1][1] += fields
            else:
                runs.append([action, fields])
        for numbers, times, in_second_60 in self._parse(np.array(runs, np.int64), width):
            columns = {}
            for name in names:
                found = self.variables[name]
                if found.kind == "time":
                    sides = np.s_[:, : prod(found.shape)]
                    values = times[sides].flatten()
                    values[values == self._time_fill(name)] = clocks.NO_TIME
                    values = clocks.from_clock(values, in_second_60[sides].flatten(), shift)
                elif found.kind == "text":
                    values = numbers[:, places[name]].astype(np.uint8, "C").view(f"S{TEXT_BYTES}")
                else:
                    values = self._typed(name, numbers[:, places[name]])
                columns[name] = values.reshape(-1, *found.shape)
            yield columns

    def _check_fill(self, name: str) -> None:
        """Only for wanted variables: the archive's headers give others a word as their fill."""
        given = self._header.variables[name].get("FILLVAL", [])
        if any(given) and self.variables[name].fill is None:
            raise MagcatError(f"the FILLVAL of {name} is not one number: {', '.join(given)[:40]!r}")

    def _time_fill(self, name: str) -> int:
        given = "".join(self._header.variables[name].get("FILLVAL", []))
        with suppress(MagcatError):  # such as 9999-99-99, which is a fill whatever the header says
            return to_ns(given.partition("/")[0])
        return clocks.NO_TIME

    def _fields_of(self, name: str) -> int:
        found = self.variables[name]
        is_range = _value_type(self._header.variables[name]) == _RANGE
        return prod(found.shape) // (1 + is_range) * found.varies

    def _typed(self, name: str, values: np.ndarray) -> np.ndarray:
        """A copy in the precision that the archive's CDF of the same data has."""
        is_single = _value_type(self._header.variables[name]) == "FLOAT"
        with np.errstate(over="ignore"):
            return values.astype(np.float32 if is_single else np.float64, "C")

    def _parse(self, runs: np.ndarray, width: int) -> Iterator[tuple[np.ndarray, ...]]:
        """Numbers, times and second-60 flags, in arrays that the next batch may overwrite."""
        text, word = _Text(self._stream), self._header.closing_word.encode()
        position = done = 0
        while cef_lines.bytes_left > 0:
            start = text.past_blanks(position)
            if start == text.end and not text.is_last:
                text.refill(position, _ARROW_BYTES)
                position = 0
                continue
            is_closed = bool(word) and text.starts_with(start, word)
            if is_closed or start == text.end:
                self._check_ending(text, position, is_closed, done)
                return
            lines = text.lines_before(start, b"!", word)
            if parsed := cef_lines.parse(lines, runs, self._header.marker.encode()):
                yield parsed
                position, done = start + len(lines), done + len(parsed[0])
        yield from self._scan(text, position, done, runs, width)

    def _scan(
        self, text: _Text, position: int, done: int, runs: np.ndarray, width: int
    ) -> Iterator[tuple[np.ndarray, ...]]:
        rows = min(max(BATCH_BYTES // (8 * width + 8), 1), 2**17)
        outputs = np.empty((rows, width)), np.empty((rows, 2), np.int64), np.empty((rows, 2), bool)
        scratch = np.zeros(1, np.int64)
        word = np.frombuffer(self._header.closing_word.encode(), np.uint8)
        grammar = runs, ord(self._header.marker), word
        row = 0
        while True:
            reason, position, row, field = scanner.scan(
                text.array, position, text.end, *grammar, (*outputs, scratch), row
            )
            if reason == scanner.FULL:
                yield outputs
                row, done = 0, done + row
            elif reason == scanner.MORE_TEXT and not text.is_last:
                text.refill(position)
                position = 0
            else:
                break
        where = f"record {done + row + 1:,}"
        if reason == scanner.FIELD_COUNT:
            found = f"{field:,}" if field < self._fields else "more"
            raise MagcatError(
                f"{where} has {found} fields, where the header declares {self._fields:,}"
            )
        if reason >= scanner.BAD_FIELD:
            token = re.split(r"[,\r\n]", text.after(position)[:64].decode(errors="replace"))[0]
            wanted = {
                NUMBER: "a number",
                TIME: "a time like 2003-08-01T12:00:00Z",
                RANGE: "two times like 2003-08-01T12:00:00Z/2003-08-01T13:00:00Z",
            }.get(reason - scanner.BAD_FIELD, "one text")
            if text.is_last and not text.ends_line and b"\n" not in text.after(position)[:-1]:
                raise MagcatError(f"cut short in {where}")
            raise MagcatError(f"{where}, field {field + 1}: {token!r} is not {wanted}")
        if field:
            raise MagcatError(f"cut short in {where}, which has no end marker")
        self._check_ending(text, position, reason == scanner.CLOSED, done + row)
        if row:
            yield tuple(output[:row] for output in outputs)

    def _check_ending(self, text: _Text, position: int, is_closed: bool, records: int) -> None:
        word = self._header.closing_word
        if word and not is_closed:
            raise MagcatError(
                f"cut short: the closing word {word} does not follow record {records:,}"
            )
        if not word and records and self._header.marker == "\n" and not text.ends_line:
            raise MagcatError(f"cut short, it seems: record {records:,} has no line end")
        # Reading to the end also lets gzip compare its checksum.
        while not text.is_last:
            text.refill(position)
            position = 0
        tail = text.after(position)
        if len(re.findall(rb"^[ \t]*[^!\s\x1a]", tail, re.MULTILINE)) > bool(word):
            raise MagcatError(f"more follows the closing word {word}; were two files joined?")
        if (count := _RECORD_COUNT.search(tail)) and int(count[1]) != records:
            raise MagcatError(f"it has {records:,} records, but says that it has {int(count[1]):,}")


class _Text:
    """A window on the stream. `array[:end]` is whole lines, and zeros follow it."""

    def __init__(self, stream: BufferedIOBase) -> None:
        self._stream = stream
        self._buffer = bytearray(PADDING)
        self._unfinished = b""
        self._read = 0
        self.array = np.frombuffer(self._buffer, np.uint8)
        self.end = 0
        self.is_last = False
        self.ends_line = True

    def after(self, position: int) -> bytes:
        return self.array[position : self.end].tobytes()

    def past_blanks(self, position: int) -> int:
        return _BLANKS.match(self._buffer, position, self.end).end()  # type: ignore[union-attr]

    def starts_with(self, position: int, word: bytes) -> bool:
        return self._buffer[position : position + len(word)].lower() == word.lower()

    def lines_before(self, position: int, *words: bytes) -> bytes:
        """The whole lines from `position` up to the first that holds one of the words."""
        stop = self.end
        for word in filter(None, words):
            if (found := self._buffer.find(word, position, stop)) >= 0:
                stop = max(self._buffer.rfind(b"\n", position, found) + 1, position)
        return self.array[position:stop].tobytes()

    def refill(self, position: int, wanted: int = _READ_BYTES) -> None:
        """Drop what lies before `position`, and read on. A small file gets a small buffer."""
        kept = self.after(position) + self._unfinished
        if len(kept) > MOST_RECORD_BYTES:
            raise MagcatError("a record or a line is longer than the limit of 16 MiB")
        size = len(kept) + max(len(kept), min(wanted, 16 * self._read + 2**16))
        if size + PADDING + 1 > len(self._buffer):
            self._buffer = bytearray(size + size // 4)
            self.array = np.frombuffer(self._buffer, np.uint8)
        self._buffer[: len(kept)] = kept
        filled = len(kept) + self._stream.readinto(self.array.data[len(kept) : size])
        self._read += filled - len(kept)
        self.is_last = filled == len(kept)
        if self.is_last and self._unfinished:
            self.ends_line = not self._unfinished.strip()
            self._buffer[filled] = ord("\n")
            filled += 1
        self.end = self._buffer.rfind(b"\n", 0, filled) + 1
        self._unfinished = bytes(self._buffer[self.end : filled])
        self.array[self.end : self.end + PADDING] = 0


def _value_type(keys: dict[str, list[str]]) -> str:
    return "".join(keys.get("VALUE_TYPE", [])).upper()


def _declare(name: str, keys: dict[str, list[str]]) -> Declaration:
    sizes = ",".join(keys.get("SIZES") or ["1"]).split(",")
    if len(sizes) > MOST_DIMENSIONS:
        raise MagcatError(f"{name} has more than the limit of {MOST_DIMENSIONS} dimensions")
    if not all(re.fullmatch(r"\s*0{0,9}[1-9][0-9]{0,8}\s*", size) for size in sizes):
        raise MagcatError(f"{name} has the impossible SIZES {','.join(sizes)[:40]}")
    shape = tuple(map(int, sizes))
    value_type = _value_type(keys)
    axes = tuple("".join(keys.get(f"DEPEND_{axis + 1}", [])) for axis in range(len(shape)))
    try:
        (fill,) = map(float, set(keys["FILLVAL"]))
    except KeyError, ValueError:
        fill = None
    return Declaration(
        name,
        _KINDS.get(value_type, "text"),
        (() if shape == (1,) else shape) + (2,) * (value_type == _RANGE),
        ", ".join(dict.fromkeys(keys.get("UNITS", []))),
        fill,
        axes,
        varies="DATA" not in keys,
    )
