"""The oval catalog's variables, and the times at which it has rows."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from magcat.errors import MagcatError
from magcat.oval import measures
from magcat.oval.curves import BOUNDARIES, CURVES, MLTS
from magcat.oval.status import Status
from magcat.times import DAY, SECOND, duration_ns
lazy from magcat.oval.geolocation.aacgm import to_geographic

ALGORITHM = 4
"""Raised whenever the same model would give other numbers."""
FINEST_CADENCE, COARSEST_CADENCE = SECOND, 366 * DAY
LONGEST_SPAN = 128 * DAY
"""A partition's hours and frames are held in memory together."""
USUAL_HEIGHT_KM = 130
"""For boundaries that state none. It is the emission height of the IMAGE cameras."""
_ROWS_A_PARTITION = 2**18
# A float32 of this size moves in steps of 1/256. Digits beyond that are noise, and do not compress.
_ROUNDER = np.float32(1.5 * 2**15)
_EDGES = {
    "": "magnetic latitude of the oval's {} boundary (the median)",
    "_p05": "5th percentile of the {} boundary that would be observed",
    "_p95": "95th percentile of the {} boundary that would be observed",
}


def catalog_variables(forecast: bool, height_km: float | None) -> dict[str, dict[str, Any]]:
    """The type, dimensions and attributes of each variable; with a height, geographic ones too."""
    floats: dict[str, tuple[tuple[str, ...], str, str]] = {
        name + edge: (("mlt",), "degrees", description.format(name))
        for name in BOUNDARIES
        for edge, description in _EDGES.items()
    }
    floats |= measures.VARIABLES
    if height_km is not None:
        floats |= _geographic_variables(height_km)
    if forecast:
        floats["boundary_age"] = (), "s", "time since the forecast last saw both boundaries"
    variables: dict[str, dict[str, Any]] = {
        name: {"dtype": "float32", "dims": dims, "attrs": {"units": units, "description": words}}
        for name, (dims, units, words) in floats.items()
    }
    flags = {
        "units": "1",
        "description": "what the row was made from, or why it has no values",
        "flag_values": [status.value for status in Status],
        "flag_meanings": " ".join(status.name.lower() for status in Status),
    }
    return variables | {"status": {"dtype": "uint8", "attrs": flags}}


def completed(rows: dict[str, np.ndarray], height_km: float | None) -> dict[str, np.ndarray]:
    """The rows of a model, rounded in place, with all that follows from them."""
    for name in CURVES:
        rows[name] += _ROUNDER
        rows[name] -= _ROUNDER
    rows |= measures.measures(*(rows[name] for name in BOUNDARIES))
    return rows if height_km is None else rows | _positions(rows, height_km)


def cadence_ns(cadence: str) -> int:
    step = duration_ns(cadence)
    if not FINEST_CADENCE <= step <= COARSEST_CADENCE:
        raise MagcatError(
            f"a cadence of {cadence} is outside 1s to 366d (the model works from hourly means)"
        )
    return step


def span_for(cadence: int) -> int:
    """A length of partition that is a moment's work."""
    return cadence * _ROWS_A_PARTITION // DAY * DAY


def regular_times(start: int, stop: int, cadence: int, rows: int) -> Iterator[np.ndarray]:
    """The multiples of `cadence` since 1970 in [start, stop), `rows` at a time."""
    for first in range(-(-start // cadence) * cadence, stop, cadence * rows):
        count = min(rows, -(-(stop - first) // cadence))
        yield first + cadence * np.arange(count)


def has_row(start: int, stop: int, cadence: int) -> bool:
    return -(-start // cadence) * cadence < stop


def in_pieces(times: Iterable[np.ndarray], rows: int) -> Iterator[np.ndarray]:
    for time in times:
        yield from np.split(time, range(rows, len(time), rows))


def _geographic_variables(height_km: float) -> dict[str, tuple[tuple[str, ...], str, str]]:
    """The dimensions, units and description of each."""
    axes = {"glat": ("north", "geodetic latitude"), "glon": ("east", "longitude")}
    return {
        f"{name}_{axis}": (
            ("mlt",),
            f"degrees_{direction}",
            f"{words} of the {name} boundary at a height of {height_km:g} km, by AACGM-v2",
        )
        for name in BOUNDARIES
        for axis, (direction, words) in axes.items()
    }


def _positions(rows: dict[str, np.ndarray], height_km: float) -> dict[str, np.ndarray]:
    latitude = np.stack([rows[name] for name in BOUNDARIES], axis=1)
    north, east = to_geographic(rows["time"], latitude, np.arange(MLTS)[None, None], height_km)
    values = (axis[:, boundary] for boundary in range(2) for axis in (north, east))
    return dict(zip(_geographic_variables(height_km), values, strict=True))
