"""Dates and times as they are spelled in people's lists."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from magcat.errors import MagcatError
from magcat.times import to_ns

_MONTHS = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
_YEAR, _DAY = r"(?P<year>(?:19|20)\d\d)", r"(?P<day>\d\d?)(?:ST|ND|RD|TH)?"
_NUMBER, _NAME = r"(?P<month>\d\d?)", r"(?P<month>[A-Z]{3,9})"
_GAP = r"[-/., ]+"
_DATES = [
    re.compile(
        r"(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[., ]+)?"
        + date
        + r"(?:(?:[T_/, ]+|-(?=\d\d:\d\d:))(?P<clock>\d.*)|Z)?"
    )
    for date in (
        rf"{_YEAR}[-/.](?P<ordinal>\d{{3}})",
        _GAP.join([_YEAR, _NUMBER, _DAY]),
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<day>\d\d?)\. ?{_NUMBER}\. ?{_YEAR}",  # whoever writes points puts the day first
        rf"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/]{_YEAR}",
        _GAP.join([_DAY, _NAME, _YEAR]),
        _GAP.join([_NAME, _DAY, _YEAR]),
        _GAP.join([_YEAR, _NAME, _DAY]),
    )
]
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?P<rest>(?::\d\d){1,2}|(?:\d\d){0,2})(?P<fraction>(?<=\d\d:\d\d:\d\d)[.,]\d+)?"
    r" ?(?:(?P<half>[AP])\.?M\.?)? ?(?:Z|UTC?|GMT)?(?P<zone>[+-]\d\d(?::?\d\d)?)?"
)


class Cell(NamedTuple):
    line: int
    column: str
    text: str

    def __str__(self) -> str:
        return f"line {self.line}: the {self.column} {self.text[:50]!r}"


def read_times(cells: Sequence[Cell]) -> np.ndarray:
    """All the times of one file, which together must show whether the day or month comes first."""
    dates = [_split(cell) for cell in cells]
    is_day_first = _is_day_first(cells, dates)
    times = np.empty(len(cells), np.int64)
    for row, (cell, date) in enumerate(zip(cells, dates, strict=True)):
        if "first" in date:
            order = ("day", "month") if is_day_first else ("month", "day")
            date |= dict(zip(order, (date["first"], date["second"]), strict=True))
        try:
            times[row] = _time(date)
        except MagcatError, ValueError:
            raise _unreadable(cell) from None
    return times


def _split(cell: Cell) -> dict[str, str]:
    text = " ".join(cell.text[:100].upper().lstrip("'").split())
    for pattern in _DATES:
        if found := pattern.fullmatch(text):
            return found.groupdict("")
    raise _unreadable(cell)


def _unreadable(cell: Cell) -> MagcatError:
    if not cell.text:
        return MagcatError(f"line {cell.line} has no {cell.column}")
    is_short = re.match(r"\d\d?([-/.])\w{1,3}\1\d\d\b", cell.text)
    cause = "has a year of two digits" if is_short else "is not a date and time"
    return MagcatError(f"{cell} {cause}; write it like 2003-08-01 12:00:00")


def _is_day_first(cells: Sequence[Cell], dates: list[dict[str, str]]) -> bool:
    pairs = [
        (cell, int(date["first"]), int(date["second"]))
        for cell, date in zip(cells, dates, strict=True)
        if "first" in date and int(date["first"]) != int(date["second"])
    ]
    day_first = next((cell for cell, first, second in pairs if second <= 12 < first), None)
    month_first = next((cell for cell, first, second in pairs if first <= 12 < second), None)
    if day_first and month_first:
        raise MagcatError(
            f"{day_first} has the day first, but {month_first} the month; "
            "write the dates year first, like 2003-08-01"
        )
    open_to_both = [cell for cell, first, second in pairs if max(first, second) <= 12]
    if open_to_both and not (day_first or month_first):
        raise MagcatError(
            f"{open_to_both[0]} could have the day or the month first; "
            "write the dates year first, like 2003-08-01"
        )
    return day_first is not None


def _time(date: dict[str, str]) -> int:
    day = date.get("ordinal") or f"{_month(date['month'])}-{date['day']}"
    clock = _CLOCK.fullmatch(date["clock"] or "0")
    if not clock or (clock["half"] and not 1 <= int(clock["hour"]) <= 12):
        raise ValueError
    hour, digits = int(clock["hour"]), clock["rest"].replace(":", "").ljust(4, "0")
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "P")
    fraction = (clock["fraction"] or ".0")[1:]
    spelled = f"{hour:02}:{digits[:2]}:{digits[2:]}.{fraction}{clock['zone'] or ''}"
    return to_ns(f"{date['year']}-{day}T{spelled}")


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return [name.startswith(text) for name in _MONTHS.split()].index(True) + 1
