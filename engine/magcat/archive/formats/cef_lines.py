"""CEF records in the archive's usual layout, one to a line, through Arrow's CSV reader.

The scanner is three times as fast, but takes over a second to load. So a process starts here,
and turns to the scanner for good once it has read much, or meets text that is laid out
otherwise or is wrong. Nothing is accepted here that the scanner would give another value.
"""

import re

import numpy as np
lazy import pyarrow as pa
lazy from pyarrow import compute, csv

SKIP, NUMBER, TIME, RANGE, TEXT = range(5)
"""What to do with a run of fields."""

TEXT_BYTES = 64
"""A text takes this many of a record's numbers, one a byte. The rest of it is lost."""

PADDING = 64
"""How many zero bytes must follow the text that the scanner is given."""

Parsed = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Each record's numbers, its two times, and whether each is in second 60."""

_TIME = r"(19|20)\d\d-\d\d-\d\dT([01]\d|2[0-3]):\d\d:[0-5]\d(\.\d{1,9})?Z"
_TEXT = re.compile(rb' *+(?:"([^"\0]*)" *|([^"\0\s][^"\0]*|))')
_COST_OF_A_CALL = 2**17
_MOST_FIELDS = 2**14

bytes_left = 256 * 2**20
"""About what the scanner must read to make up for its loading."""


def parse(lines: bytes, runs: np.ndarray, marker: bytes) -> Parsed | None:
    """Whole lines without comments. None leaves them, and all that follows, to the scanner."""
    global bytes_left
    bytes_left -= len(lines) + _COST_OF_A_CALL
    try:
        return _parse(lines, np.repeat(*runs.T), marker)
    except ValueError:
        bytes_left = 0
        return None


def _parse(lines: bytes, actions: np.ndarray, marker: bytes) -> Parsed:
    rows = lines.count(b"\n")
    if b"\r" in lines:
        lines = lines.replace(b"\r\n", b"\n")
    if marker != b"\n":
        size, lines = len(lines), lines.replace(marker + b"\n", b"\n")
        if len(lines) != size - rows or marker in lines:
            raise ValueError("a line is not one record")
    if b'"' in lines and b'"' in re.sub(rb'"[^",\n]*"', b"", lines):
        raise ValueError("a quote holds a comma, or is not closed")
    table = _table(lines, actions)
    if len(table) != rows:
        raise ValueError("a line is empty, or holds a CR")
    numbers: list[np.ndarray] = [np.empty((0, rows))]
    times = np.zeros((rows, 2), np.int64)
    for action, column in zip(actions[actions != SKIP].tolist(), table.columns, strict=True):
        if action == NUMBER:
            numbers.append(np.from_dlpack(column.chunk(0))[np.newaxis])
        elif action == TEXT:
            numbers.append(_words(column).T)
        else:
            sides = 1 + (action == RANGE)
            times[:, :sides] = _times(column.chunk(0), sides)
    return np.concatenate(numbers).T, times, np.zeros((rows, 2), bool)


def _table(lines: bytes, actions: np.ndarray) -> pa.Table:
    if len(actions) > _MOST_FIELDS or not lines[:1].isascii():
        raise ValueError("Arrow is slow with very many columns, and would drop a byte order mark")
    names = list(map(str, range(len(actions))))
    types = {NUMBER: pa.float64(), TEXT: pa.binary(), TIME: pa.string(), RANGE: pa.string()}
    wanted = {names[field]: types[actions[field]] for field in np.flatnonzero(actions != SKIP)}
    return csv.read_csv(
        pa.BufferReader(lines),
        csv.ReadOptions(use_threads=False, block_size=len(lines) + 1, column_names=names),
        csv.ParseOptions(quote_char=False),
        csv.ConvertOptions(column_types=wanted, include_columns=list(wanted), null_values=[]),
    )


def _words(column: pa.ChunkedArray) -> np.ndarray:
    words = []
    for field in column.to_pylist():
        if not (found := _TEXT.fullmatch(field)):
            raise ValueError("a field is not one text")
        words.append(found[1] or found[2] or b"")
    return np.array(words, f"S{TEXT_BYTES}").view(np.uint8).reshape(-1, TEXT_BYTES)


def _times(column: pa.Array, sides: int) -> np.ndarray:
    column = compute.ascii_trim(column, " \t")
    pattern = "/".join([_TIME] * sides)
    if compute.match_substring_regex(column, f"^{pattern}$").false_count:
        raise ValueError("a time is a fill, in second 60, or spelled otherwise")
    if sides > 1:
        column = compute.split_pattern(column, "/").flatten()
    times = column.cast(pa.timestamp("ns", "UTC")).view(pa.int64())
    return np.from_dlpack(times).reshape(-1, sides)
