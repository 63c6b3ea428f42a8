"""The calendar days, months or years in which an archive is asked for data."""

from itertools import pairwise

import numpy as np

from magcat.times import DAY, Range, calendar_edges, iso

_UNITS = {"day": "D", "month": "M", "year": "Y"}
_MOST_LISTED = 6


def periods(times: Range, every: str) -> list[Range]:
    """Those that touch a half-open range."""
    return list(pairwise(calendar_edges(times, _UNITS[every]).tolist()))


def period_at(time: int, every: str) -> Range:
    return periods((time, time + 1), every)[0]


def period_name(period: Range) -> str:
    """Such as 2003-08-01, 2003-08 or 2003."""
    days = (period[1] - period[0]) // DAY
    return iso(period[0])[: 10 if days == 1 else 7 if days < 32 else 4]


def in_words(names: list[str]) -> str:
    """Of periods in order, with neighbours joined: `2003-08-01 to 2003-08-04, 2003-08-09`."""
    dates = np.array(names, "datetime64")
    runs = [
        " to ".join(dict.fromkeys(map(str, run[[0, -1]])))
        for run in np.split(dates, np.flatnonzero(np.diff(dates).astype(int) != 1) + 1)
    ]
    if len(runs) > _MOST_LISTED:
        runs[_MOST_LISTED:] = ["and more (--json lists all)"]
    return ", ".join(runs)
