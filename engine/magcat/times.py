"""Times and durations as people type them, and as int64 nanoseconds since 1970 (UTC)."""

import re
from calendar import isleap, monthrange
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, overload

import numpy as np
from pydantic import BeforeValidator

from magcat.errors import MagcatError

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
# Wide enough for any mission, and narrow enough that adding a window cannot overflow.
EARLIEST, LATEST = -(2**62), 2**62

Range = tuple[int, int]
"""A half-open range of times."""

_UNITS = {
    "ms": SECOND // 1000,
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], SECOND),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], MINUTE),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], HOUR),
    **dict.fromkeys(["d", "day", "days"], DAY),
}
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"
_DATE = re.compile(
    r"(?P<year>\d{4})(?:[-/.](?:(?P<ordinal>\d{3})|(?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?))?"
    r"(?:[T /]+(?P<clock>\d\d?(?::.*)?))?"
)


@overload
def to_ns(time: str) -> int: ...
@overload
def to_ns(time: None) -> None: ...
def to_ns(time: str | None) -> int | None:
    """Read `2003`, `2003-08`, `2003-213`, `2003-08-01 12:00` or any ISO 8601 time."""
    if time is None:
        return None
    text = time.strip().upper().removesuffix("UTC").strip()
    try:
        moment = _parse_moment(text)
    except (ValueError, OverflowError) as error:
        advice = "write it year first, like 2003-08-01 or 2003-08-01 12:00"
        if nearest := _nearest(text):
            advice = f"dates go year first: did you mean {' or '.join(nearest)}?"
        raise MagcatError(f"{time!r} is not a time; {advice}") from error
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)
    beyond_microseconds = re.search(r":\d\d[.,]\d{6}(\d{1,3})", text)
    nanoseconds = int(beyond_microseconds[1].ljust(3, "0")) if beyond_microseconds else 0
    return min(max(since // timedelta(microseconds=1) * 1000 + nanoseconds, EARLIEST), LATEST)


def _parse_moment(text: str) -> datetime:
    parts = _DATE.fullmatch(text)
    if not parts:
        # Python lets any character, even a digit, part the date from the clock.
        if not re.fullmatch(r"(\d{8}|\d{4}-\d\d-\d\d|\d{4}-?W\d\d(-?\d)?)([-T _/].*)?", text):
            raise ValueError("it is no ISO 8601 time")
        return datetime.fromisoformat(text)
    if parts["clock"] and not (parts["day"] or parts["ordinal"]):
        raise ValueError("what looks like an hour may be a month or a day")
    if re.fullmatch(r"\d{4}\.\d+", text):
        raise ValueError("it may be a decimal year")
    year = int(parts["year"])
    day = date(year, int(parts["month"] or 1), int(parts["day"] or 1))
    day += timedelta(int(parts["ordinal"] or 1) - 1)
    if day.year != year:
        raise ValueError("no such day of the year")
    clock = re.sub(r"^\d\b", r"0\g<0>", parts["clock"] or "00")
    return datetime.fromisoformat(f"{day}T{clock}")


def _nearest(text: str) -> list[str]:
    """The valid times that are most like one that is not."""
    text = re.sub(r"\b[\dO]*\d[\dO]*\b", lambda word: word[0].replace("O", "0"), text[:60])
    day, *clock = re.split(r"[T ](?=\d\d?:\d)", text, maxsplit=1)
    names = [number for number, name in enumerate(_MONTHS.split(), 1) if name in day]
    numbers = re.findall(r"\d+", day)
    years = [int(number) for number in numbers if re.fullmatch(r"(19|20)\d\d", number)]
    rest = names + [int(number) for number in numbers if len(number) < 4]
    if len(years) != 1 or len(rest) > 2 or re.fullmatch(r"\d{4}\.\d+", text):
        return []
    year = years[0]
    if len(rest) == 1 and len(numbers[-1]) == 3:
        days = [f"{year}-{min(max(rest[0], 1), 365 + isleap(year)):03}"]
    else:
        is_open = not names and (len(numbers[0]) < 4 or [*rest, 0][0] > 12)
        orders = [order for order in (rest[::-1], rest) if is_open and order[0] <= 12]
        days = [_clamped(year, *order) for order in orders or [rest]]
    parts = re.findall(r"\d+", "".join(clock))
    tail = ":".join(f"{min(int(n), most):02}" for n, most in zip(parts, (23, 59, 59), strict=False))
    if re.fullmatch(r"24[:0]+", "".join(clock)):
        return [iso(to_ns(each) + DAY)[:10] for each in dict.fromkeys(days)]
    return [f"{each} {tail}".strip() for each in dict.fromkeys(days)]


def _clamped(year: int, month: int = 1, day: int | None = None) -> str:
    month = min(max(month, 1), 12)
    ending = "" if day is None else f"-{min(max(day, 1), monthrange(year, month)[1]):02}"
    return f"{year:04}-{month:02}{ending}"


def time_range(start: str | None, stop: str | None) -> Range:
    """The half-open range that a step's `start` and `stop` ask for."""
    first = EARLIEST if start is None else to_ns(start)
    end = LATEST if stop is None else to_ns(stop)
    if first >= end:
        raise MagcatError(f"start ({start}) must be before stop ({stop}), which is excluded")
    return first, end


def overlap(one: Range, other: Range) -> Range:
    """What two ranges share. If nothing, its start is not before its stop."""
    return max(one[0], other[0]), min(one[1], other[1])


def meet(one: Range, other: Range) -> bool:
    return max(one[0], other[0]) < min(one[1], other[1])


def calendar_edges(times: Range, unit: str) -> np.ndarray:
    """The edges of the whole days (D), months (M) or years (Y) that a range touches."""
    first, last = np.array([times[0], times[1] - 1], "M8[ns]").astype(f"M8[{unit}]").view(np.int64)
    return np.arange(first, last + 2).view(f"M8[{unit}]").astype("M8[ns]").view(np.int64)


def union(ranges: Iterable[Range]) -> list[Range]:
    merged: list[Range] = []
    for start, stop in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], stop))
        else:
            merged.append((start, stop))
    return merged


def duration_ns(duration: str) -> int:
    """Read `30min`, `1.5 h` or `4d`."""
    parts = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]+)", duration.strip().lower())
    if not parts or parts[2] not in _UNITS:
        raise MagcatError(f"{duration!r} is not a duration; write it like 30s, 5min, 1h or 2d")
    if re.search(r"[\d. ]M\s*$", duration):
        raise MagcatError(f"{duration!r} could be months or minutes; write it like 30d or 5min")
    nanoseconds = int(Decimal(parts[1]) * _UNITS[parts[2]])
    if nanoseconds > 36_525 * DAY:
        raise MagcatError(f"{duration!r} is longer than the limit of 100 years")
    return nanoseconds


def iso(time: int) -> str:
    """A time to the second, for messages and records."""
    return str(np.datetime64(int(time), "ns").astype("datetime64[s]"))


def _time_text(value: Any) -> str | None:
    # Dates from TOML, datetime, pandas and NumPy all print as ISO 8601.
    text = None if value is None else str(value)
    to_ns(text)
    return text


def _duration_text(value: Any) -> str:
    text = f"{value.total_seconds():f}s" if isinstance(value, timedelta) else str(value)
    duration_ns(text)
    return text


Time = Annotated[str | None, BeforeValidator(_time_text)]
Duration = Annotated[str, BeforeValidator(_duration_text)]
