"""A user's own boundaries of the auroral oval, in a CSV file."""

import re
from collections.abc import Iterator, Sequence
from io import BufferedReader

import numpy as np

from magcat.archive.formats import sheet
from magcat.archive.formats.document import Columns, Declaration
from magcat.archive.formats.spelling import Cell, read_times
from magcat.archive.formats.table import NUMBER
from magcat.errors import MagcatError

NEEDED = "the columns time, mlt, poleward and equatorward"
LOWEST_LATITUDE = 40
_HOURS = 24
_LATITUDE = "(?:boundary|edge|aacgm|mag|magnetic|m?lat|latitude|deg|degrees)*"
_SIDES = {
    "poleward": f"{_LATITUDE}(?:polewards?|ocb|palb|pb){_LATITUDE}",
    "equatorward": f"{_LATITUDE}(?:equatorwards?|eab|ealb|eb){_LATITUDE}",
}
_TIME = "(?:time|date|stamp|utc|ut|epoch)+"
_MLT = "(?:mlt|magneticlocaltime)(?:h|hr|hours?)?"
_MISSING = {"", "-", "--", "?", "n/a", "#n/a", "na", "nan", "none", "null"}


def is_boundary_list(head: bytes) -> bool:
    """Whether its first lines have a header that names a boundary."""
    text = head.decode("utf-8-sig", "replace").replace("\r", "\n")
    worded = (line for line in text.split("\n") if line.lower() != line.upper())
    top = "\n".join(line for line in worded if re.search("[A-Za-z]{2}", line))
    return isinstance(sheet.find_header(top, _is_header), sheet.Header)


class BoundaryList:
    """A row for each point, or for each frame with a column for each hour, as exports have."""

    def __init__(self, stream: BufferedReader) -> None:
        text = sheet.sheet_text(stream.read(sheet.MOST_BYTES + 1))
        header = sheet.find_header(text, _is_header)
        if not isinstance(header, sheet.Header):
            raise MagcatError(f"it has no header that names {NEEDED}")
        names = sheet.plain_names(header.cells)
        self._places = _places(header.cells, names)
        sheet.check_utc(header, self._places["time"])
        self._rows = sheet.body_rows(text, header, 1 + max(self._places["time"]))
        self._lines = np.array([line for line, _ in self._rows])
        self._cells = header.cells
        self.metadata = {"DATASET_ID": "boundary-list"}
        if sheet.is_synthetic(text, header, self._rows):
            self.metadata["SYNTHETIC"] = "yes"
        self.variables = {"time": Declaration("time", "time")}
        self.variables |= {side: Declaration(side, shape=(_HOURS,)) for side in _SIDES}

    def constant(self, name: str) -> np.ndarray:
        raise MagcatError(f"{name} is not a constant")

    def records(self, names: Sequence[str], shift: int) -> Iterator[Columns]:
        if not self._rows:
            return
        time, frame = np.unique(self._times(), return_inverse=True)
        columns = {"time": time + shift}
        for side in _SIDES:
            latitude = np.column_stack([self._latitudes(place) for place in self._places[side]])
            if "mlt" in self._places:
                mlt = self._local_times(np.isfinite(latitude[:, 0]))[:, None]
            else:
                mlt = np.array([_hour(self._cells[place]) for place in self._places[side]])
            row = np.arange(len(frame))[:, None]
            row, mlt = (each[np.isfinite(latitude)] for each in np.broadcast_arrays(row, mlt))
            points = self._distinct(row, frame[row], mlt % _HOURS, latitude[np.isfinite(latitude)])
            columns[side] = _at_whole_hours(*points, len(time))
        width = columns["poleward"] - columns["equatorward"]
        if (width < 0).sum() > (width > 0).sum():
            raise MagcatError("its poleward latitudes are mostly the lower; are the two swapped?")
        yield {name: columns[name] for name in names}

    def _times(self) -> np.ndarray:
        spelled = sheet.column(self._rows, self._places["time"])
        first = dict(zip(spelled[::-1], self._lines[::-1].tolist(), strict=True))
        cells = sorted(Cell(line, "time", text) for text, line in first.items())
        times = dict(zip((cell.text for cell in cells), read_times(cells).tolist(), strict=True))
        return np.array([times[text] for text in spelled])

    def _numbers(self, place: int) -> np.ndarray:
        spelled = sheet.column(self._rows, [place])
        values = {text: _number(text) for text in set(spelled)}
        numbers = np.array([values[text] for text in spelled])
        self._refuse(np.isinf(numbers), place, "is not a number")
        return numbers

    def _latitudes(self, place: int) -> np.ndarray:
        values = self._numbers(place)
        values[(np.abs(values) >= 99) | (values == -1)] = np.nan  # as archives mark a gap
        self._refuse(values < 0, place, "is southern; the oval models know only the north")
        self._refuse(
            (values < LOWEST_LATITUDE) | (values > 90),
            place,
            f"is not a latitude from {LOWEST_LATITUDE} to 90; leave a missing point empty, "
            "and take a colatitude from 90",
        )
        return values

    def _local_times(self, needed: np.ndarray) -> np.ndarray:
        (place,) = self._places["mlt"]
        mlt = self._numbers(place)
        self._refuse(needed & ~((mlt >= 0) & (mlt <= _HOURS)), place, "is not an hour from 0 to 24")
        return mlt

    def _refuse(self, is_wrong: np.ndarray, place: int, cause: str) -> None:
        if is_wrong.any():
            row = self._rows[is_wrong.argmax()]
            text = sheet.column([row], [place])[0]
            raise MagcatError(f"{Cell(row[0], self._cells[place][:30], text)} {cause}")

    def _distinct(
        self, row: np.ndarray, frame: np.ndarray, mlt: np.ndarray, latitude: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points in order. One that is given twice must be the same twice."""
        order = np.lexsort((mlt, frame))
        row, frame, mlt, latitude = row[order], frame[order], mlt[order], latitude[order]
        again = np.flatnonzero((np.diff(frame) == 0) & (np.diff(mlt) == 0))
        if len(clashes := again[latitude[again] != latitude[again + 1]]):
            one, other = self._lines[row[clashes[0] : clashes[0] + 2]]
            raise MagcatError(
                f"lines {one} and {other} give different latitudes for one time and MLT; "
                "do the times lack their seconds?"
            )
        return np.delete(frame, again), np.delete(mlt, again), np.delete(latitude, again)


def _at_whole_hours(
    frame: np.ndarray, mlt: np.ndarray, latitude: np.ndarray, frames: int
) -> np.ndarray:
    """Between neighbours at most an hour apart; else from a point less than half an hour away."""
    # On one line, each frame has a stretch of its own, with a copy of its points on either side.
    stretch = 4 * _HOURS
    place = np.concatenate([frame * stretch + mlt + turn * _HOURS for turn in (-1, 0, 1)])
    order = np.argsort(place)
    place = np.r_[-2 * stretch, place[order], (frames + 1) * stretch]
    latitude = np.r_[np.nan, np.tile(latitude, 3)[order], np.nan]
    hours = np.arange(frames)[:, None] * stretch + np.arange(_HOURS)
    after = np.searchsorted(place, hours)
    behind, ahead = hours - place[after - 1], place[after] - hours
    between = (latitude[after - 1] * ahead + latitude[after] * behind) / (ahead + behind)
    nearest = np.where(np.minimum(behind, ahead) < 0.5, latitude[after - (behind < ahead)], np.nan)
    return np.where(behind + ahead < 1.001, between, nearest).astype(np.float32)


def _is_header(names: list[str], separator: str) -> bool:
    """A title may name a boundary too, but hardly in a cell of its own, beside a known one."""
    either = "|".join(_SIDES.values())
    sides = sheet.fitting(names, rf"(?:{either})(?:mlt\d+|\d+mlt|\d*)")
    known = len(sides) + len(sheet.fitting(names, f"{_TIME}|{_MLT}"))
    return bool(sides) and known > (len(names) / 2 + 1 if separator == " " else 1)


def _places(cells: list[str], names: list[str]) -> dict[str, list[int]]:
    wide = {
        side: sheet.fitting(names, rf"{pattern}(?:mlt\d+|\d+mlt|\d+)")
        for side, pattern in _SIDES.items()
    }
    patterns = {"time": _TIME} | ({} if any(wide.values()) else {"mlt": _MLT} | _SIDES)
    places = {
        role: sheet.only(names, role, sheet.fitting(names, p)) for role, p in patterns.items()
    }
    places = wide | places
    if lacking := [role for role, own in places.items() if not own]:
        raise MagcatError(
            f"it has the columns {', '.join(repr(cell[:30]) for cell in cells[:12] if cell)}, "
            f"of which none is known as {' or '.join(lacking)}; it needs {NEEDED}"
        )
    for own in wide.values():
        hours = [_hour(cells[place]) for place in own]
        # Sectors numbered 1 to 24 may as well start at 0 MLT as be centred on 1 MLT.
        if max(hours, default=0) >= _HOURS or len(set(hours)) < len(hours):
            raise MagcatError("its columns must name each MLT once, from 0 up to but not 24")
    return places


def _hour(cell: str) -> float:
    return float(re.findall(r"\d+(?:\.\d+)?", re.sub(r"[(\[].*", "", cell) or cell)[-1])


def _number(text: str) -> float:
    """NaN for a gap, and infinity for what is no number. None here has a thousands separator."""
    text = text.lower().replace("−", "-").replace(",", ".").strip("'° ")
    return np.nan if text in _MISSING else float(text) if NUMBER.fullmatch(text) else np.inf
