"""The archives' ways of telling time, as int64 nanoseconds since 1970 (UTC).

A fill becomes NO_TIME. UTC counted this way has no room for a leap second, so its thousand
milliseconds become the last thousand nanoseconds of the day, which keeps records in order.
"""

from functools import cache

import numpy as np
lazy import pycdfpp

from magcat.errors import MagcatError
from magcat.times import DAY, HOUR, MINUTE, SECOND, iso

NO_TIME = np.iinfo(np.int64).min
FIRST_YEAR, LAST_YEAR = 1900, 2099

_YEAR_0_TO_1970 = 62_167_219_200
_FIRST_SECOND, _LAST_SECOND = -2_208_988_800, 4_102_444_800
_START_OF_9999 = 253_370_764_800
_MILLISECOND = SECOND // 1000


def from_epoch(milliseconds: np.ndarray, shift: int) -> np.ndarray:
    """CDF_EPOCH: milliseconds since the year 0, in a float that steps by 7.8 microseconds."""
    with np.errstate(invalid="ignore"):
        whole = np.rint(milliseconds)
        rest = milliseconds - whole
        # Up to two steps are a writer's rounding; beyond that 10 microseconds can be told apart.
        rest = np.where(np.abs(rest) < 0.016, 0, np.rint(rest * 100) * 10_000)
        seconds = np.floor(whole / 1000)
        return from_epoch16(seconds, ((whole - seconds * 1000) * _MILLISECOND + rest) * 1000, shift)


def from_epoch16(seconds: np.ndarray, picoseconds: np.ndarray, shift: int) -> np.ndarray:
    """CDF_EPOCH16: seconds since the year 0, and picoseconds."""
    seconds = seconds - _YEAR_0_TO_1970
    # Fills are -1e31, NaN or in the year 9999; padding is in the year 0.
    is_time = (seconds > 366 * 86_400 - _YEAR_0_TO_1970) & (seconds < _START_OF_9999)
    seconds, picoseconds = np.where(is_time, seconds, 0), np.where(is_time, picoseconds, 0)
    _check_range((seconds >= _FIRST_SECOND) & (seconds < _LAST_SECOND) & (abs(picoseconds) < 2e12))
    time = seconds.astype(np.int64) * SECOND + np.rint(picoseconds / 1000).astype(np.int64)
    return from_clock(np.where(is_time, time, NO_TIME), np.zeros(len(time), bool), shift)


def from_tt2000(counts: np.ndarray, shift: int) -> np.ndarray:
    """CDF_TIME_TT2000: nanoseconds since J2000, leap seconds included."""
    is_time = counts > NO_TIME + 3  # The lowest counts stand for fill, padding and illegal.
    midnights, offsets = _leap_seconds()
    counts = np.where(is_time, counts, 0)
    _check_range((counts >= midnights[0] + offsets[0]) & (counts < _LAST_SECOND * SECOND), 1972)
    counts += shift
    # Each era begins with its leap second.
    era = np.maximum(np.searchsorted(midnights + offsets - SECOND, counts, "right") - 1, 0)
    time = counts - offsets[era]
    _check_range(time < _LAST_SECOND * SECOND, 1972)
    in_leap = time < midnights[era]
    time[in_leap] = midnights[era[in_leap]] + (time - midnights[era])[in_leap] // _MILLISECOND
    return np.where(is_time, time, NO_TIME)


def from_clock(time: np.ndarray, in_second_60: np.ndarray, shift: int) -> np.ndarray:
    """Times read off a clock, on which second 60 has been counted into the next minute."""
    if not shift and not in_second_60.any():
        return time
    midnights, offsets = _leap_seconds()
    in_leap = in_second_60 & np.isin(time // SECOND * SECOND, midnights[1:])
    # Exactly 60 in any other minute is a writer rounding up.
    wrong = in_second_60 & ~in_leap & (time % SECOND != 0)
    if wrong.any():
        raise MagcatError(
            f"a time is in second 60, but no leap second ends at {iso(time[wrong][0])}"
        )
    modern = time >= midnights[0] + DAY
    result = np.where(time == NO_TIME, NO_TIME, time + shift)
    era = np.searchsorted(midnights, time[modern], "right") - 1 - in_leap[modern]
    result[modern] = from_tt2000(time[modern] + offsets[era], shift)
    return result


def from_parts(parts: dict[str, np.ndarray], shift: int) -> np.ndarray:
    """A year with any of day (of the year), hour, minute and second.

    The coarsest part that is given may run through the whole year, as a second of the year does.
    """
    # CDFs fill these integers with the lowest int32, and pad them with the next.
    is_time = ~np.isin(list(parts.values()), (-(2**31), 1 - 2**31)).any(axis=0)
    year = _checked_part("year", parts["year"][is_time], FIRST_YEAR, LAST_YEAR + 1)
    start, stop = (
        (year.astype(np.int64) + years - 1970).astype("M8[Y]").astype("M8[ns]").view(np.int64)
        for years in (0, 1)
    )
    room = stop - start
    for name, unit in {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}.items():
        if name in parts:
            first = int(name == "day")
            values = _checked_part(name, parts[name][is_time], first, first + room // unit) - first
            whole = values.astype(np.int64)
            start = start + whole * unit + np.rint((values - whole) * 1e6).astype(np.int64) * 1000
            room = np.array(unit)
    time = np.full(len(is_time), NO_TIME)
    time[is_time] = start + shift
    return time


def _checked_part(name: str, values: np.ndarray, first: int, stop: np.ndarray | int) -> np.ndarray:
    right = (
        (values >= first) & (values < stop) & ((values == np.floor(values)) | (name == "second"))
    )
    if not right.all():
        raise MagcatError(f"a record has the impossible {name} {values[~right][0]:.10g}")
    return values


def _check_range(is_inside: np.ndarray, first_year: int = FIRST_YEAR) -> None:
    if not is_inside.all():
        raise MagcatError(f"damaged: a time lies outside the years {first_year} to {LAST_YEAR}")


@cache
def _leap_seconds() -> tuple[np.ndarray, np.ndarray]:
    """1972 and each midnight after a leap second, with TT2000 less our count from then on."""
    midnights = np.arange("1972-01", "2100-01", 6, dtype="M8[M]").astype("M8[ns]")
    # At noon, well clear of how the library treats the leap second itself.
    noons = midnights + np.timedelta64(12, "h")
    offsets = pycdfpp.to_tt2000(noons).view(np.int64) - noons.view(np.int64)
    is_new = np.r_[True, np.diff(offsets) != 0]
    return midnights.view(np.int64)[is_new], offsets[is_new]
