"""Tables of numbers in text, as an archive writes them or a spreadsheet saves them."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, compress, islice
from typing import IO

import numpy as np

from magcat.errors import MagcatError

MOST_HEADING_LINES = 1000
MOST_LINE_LENGTH = 2**16
_BLOCK_CHARACTERS = 4 * 2**20
NUMBER = re.compile(r"[-+]?(\d++\.?\d*+|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_QUOTED_COMMA = r'"([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)"'
# A spreadsheet's error value is a bad cell, not a comment.
_COMMENT = re.compile(r"#(?!N/A|NAME\?|(VALUE|DIV/0|REF|NUM|NULL)!).*")
_GAP = re.compile(r"(?i)-*|nan?|#?n/a|null|none|#\w.*[!?]")
_POINT = re.compile(r"(?<!\d)\d+\.\d++(?![eE])")
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")
_PADDING = ' \t\n,;|"\xa0\x1a'


class Table:
    """Any lines of heading, then rows that all have the same number of columns."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
        self.heading: list[str] = []
        self.columns = 0
        self._first_rows: list[str] = []
        self._separator: str | None = None
        self._has_decimal_commas = True  # until the first rows are found
        lines = iter(self._line, "")
        for line in islice(lines, MOST_HEADING_LINES):
            self._separator = _separator_of(line)
            cells = self._cells(line)
            if _is_row(cells):
                self.columns = len(cells)
                self._first_rows = [line, *islice(lines, 200)]
                self._check_heading()
                self._settle_decimal_mark()
                break
            self.heading.append(line.strip(_PADDING))

    def has_decimals(self, column: int, decimals: int) -> bool:
        """Whether one of the first rows has just that many decimals in a column."""
        cells = (cell for row in self._first_rows for cell in self._cells(row)[column - 1 : column])
        return any(_decimals(cell) == decimals for cell in cells)

    def first_row(self) -> np.ndarray:
        return self._parse(self._first_rows[:1], len(self.heading))

    def first_rows(self) -> np.ndarray:
        return self._parse(self._first_rows, len(self.heading))

    def rows(self) -> Iterator[np.ndarray]:
        """Blocks of rows, as float64."""
        before, lines = len(self.heading), self._first_rows
        recent: list[str] = []
        while lines:
            recent = [*recent, *lines[-100:]][-100:]
            self._check_last_line(recent)
            yield self._parse(lines, before)
            before += len(lines)
            *whole, rest = (self._text.read(_BLOCK_CHARACTERS) + self._line()).split("\n")
            lines = [f"{line}\n" for line in whole] + [rest] * bool(rest)
            _check_length(max(lines, key=len, default=""))

    def _check_heading(self) -> None:
        for number, line in enumerate(self.heading, 1):
            words = re.findall(r'[^\s,;|"]+', _uncommented(line))
            numbers = list(filter(NUMBER.fullmatch, words))
            is_row_like = len(numbers) > max(self.columns / 2, len(words) / 2, 3)
            if is_row_like and not _are_column_numbers(numbers):
                raise MagcatError(
                    f"line {number:,} is a damaged row; if it is a title, start it with #"
                )

    def _settle_decimal_mark(self) -> None:
        text = "".join(_uncommented(row) for row in self._first_rows if "," in row)
        pattern = _QUOTED_COMMA if self._separator == "," else r"(?<!\d)\d+,\d+"
        commas = [found[0].strip('"') for found in re.finditer(pattern, text)]
        self._has_decimal_commas = bool(commas)
        if commas and all(_GROUPED.fullmatch(number.lstrip("+-")) for number in commas):
            raise MagcatError(
                f"the comma in {commas[0]} could mark decimals or thousands; "
                "save the numbers with points, and without thousands separators"
            )

    def _line(self) -> str:
        line = self._text.readline(MOST_LINE_LENGTH + 1)
        _check_length(line)
        return line

    def _parse(self, lines: list[str], before: int) -> np.ndarray:
        if self._has_decimal_commas and (point := _POINT.search(_uncommented("".join(lines)))):
            raise MagcatError(
                f"its numbers have both commas and points ({point[0][:40]}); "
                "save them without thousands separators"
            )
        if not any(map(self._tidy, lines)):
            return np.empty((0, self.columns))
        # An archive's own lines need no tidying, which would take as long as parsing them.
        for rows in (lines, filter(None, map(self._tidy, lines))):
            with suppress(ValueError):
                values = np.loadtxt(rows, delimiter=self._separator, comments=None, ndmin=2)
                if values.shape[1] == self.columns:
                    return values
        raise MagcatError(
            next(chain(self._faults(lines, before), ["it is not a table of numbers"]))
        )

    def _faults(self, lines: list[str], before: int) -> Iterator[str]:
        for number, line in enumerate(lines, before + 1):
            cells = self._cells(line)
            if cells and len(cells) != self.columns:
                cut = "" if line.endswith("\n") else "cut short: "
                yield f"{cut}line {number:,} has {len(cells)} columns, not {self.columns}"
            for column, cell in enumerate(cells, 1):
                if not NUMBER.fullmatch(cell) and cell.lower() != "nan":
                    yield f"line {number:,}, column {column}: {cell[:40]!r} is not a number"

    def _check_last_line(self, lines: list[str]) -> None:
        """Editors drop the last line's end too, so only a number that lost digits tells."""
        if lines[-1].endswith("\n") or len(self._cells(lines[-1])) != self.columns:
            return
        *usual, last = (_decimals(cells[-1]) for cells in map(self._cells, lines) if cells)
        if len(set(usual)) == 1 and last < usual[0]:
            raise MagcatError("cut short: its last line stops inside a number")

    def _tidy(self, line: str) -> str:
        row = _uncommented(line)
        if self._has_decimal_commas:
            is_csv = self._separator == ","
            row = re.sub(_QUOTED_COMMA, r"\1.\2", row) if is_csv else row.replace(",", ".")
        return row.rstrip(_PADDING).replace('"', "").replace("−", "-")

    def _cells(self, line: str) -> list[str]:
        row = self._tidy(line)
        return [cell.strip() for cell in row.split(self._separator)] if row else []


def _check_length(line: str) -> None:
    if len(line) > MOST_LINE_LENGTH:
        raise MagcatError(f"a line is longer than the limit of {MOST_LINE_LENGTH:,} characters")


def _uncommented(line: str) -> str:
    return _COMMENT.sub("", line) if "#" in line else line


def _separator_of(line: str) -> str | None:
    """None stands for white space."""
    row = _uncommented(line).strip(_PADDING)
    for separator in ";|":
        if separator in row:
            return separator
    has_spaced_numbers = re.search(r'[\d."]\s+[-\d"]', row)
    return "," if "," in row and not has_spaced_numbers else None


def _is_row(cells: list[str]) -> bool:
    """A title may hold a few numbers, but a damaged row must not pass for a title."""
    is_number = [bool(NUMBER.fullmatch(cell)) for cell in cells]
    if _are_column_numbers(list(compress(cells, is_number))):
        return False
    gaps = sum(bool(_GAP.fullmatch(cell)) for cell in cells) if is_number[:2] == [True] * 2 else 0
    is_mostly_numbers = sum(is_number) + gaps > max(len(cells) / 2, 1)
    return is_mostly_numbers and (is_number[0] or sum(is_number) > 5)


def _are_column_numbers(cells: list[str]) -> bool:
    """OMNIWeb and pandas head a table with them."""
    return any(cells == [str(n + first) for n in range(len(cells))] for first in (0, 1))


def _decimals(cell: str) -> int:
    """-1 for a number without a point."""
    return len(cell.partition(".")[2]) if "." in cell else -1
