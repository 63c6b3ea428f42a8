"""A list of labelled intervals, as people type it or a spreadsheet saves it."""

from dataclasses import dataclass

import numpy as np

from magcat.archive.formats import sheet
from magcat.archive.formats.spelling import Cell, read_times
from magcat.errors import MagcatError
from magcat.files import Location

_SIDES = {
    "start": "start|begin|beginning|from|entry|enter|onset|t0",
    "stop": "stop|end|to|until|till|exit|finish",
}
_FILLER = "(?:time|date|stamp|interval|utc|ut|epoch|at|t)*"
# The first pattern that any column fits decides.
_LABELS = (
    "(?:plasma)?region(?:s|name|label)?",
    "(?:location|class)?(?:label|class|classification|category)(?:s|name)?",
    "name|type|location|regime|population|tag",
)
_SPACECRAFT = "spacecraft|sc|probe|satellite|sat"


@dataclass(frozen=True)
class Listing:
    """The rows in the file's order."""

    start: np.ndarray
    stop: np.ndarray
    labels: list[str]
    lines: list[int]
    spacecraft: str
    synthetic: bool


def read_listing(path: Location) -> Listing:
    text = _text(path)
    header = _header(text)
    names = sheet.plain_names(header.cells)
    places = {role: sheet.only(names, role, own) for role, own in _candidates(names).items()}
    sheet.check_utc(header, places["start"] + places["stop"])
    rows = sheet.body_rows(text, header, max(map(max, places.values())) + 1)
    cells = {role: sheet.column(rows, own) for role, own in places.items()}
    lines = [line for line, _ in rows]
    times = read_times(
        [
            Cell(line, side, spelled)
            for side in _SIDES
            for line, spelled in zip(lines, cells[side], strict=True)
        ]
    )
    start, stop = times.reshape(2, -1)
    if len(backwards := np.flatnonzero(stop < start)):
        first, end = (cells[side][backwards[0]] for side in _SIDES)
        raise MagcatError(f"line {lines[backwards[0]]} stops ({end}) before it starts ({first})")
    named = sheet.column(rows, sheet.fitting(names, _SPACECRAFT)[:1])
    spacecraft = {cell.upper() for cell in named} - {""}
    if len(spacecraft) > 1:
        listed = ", ".join(sorted(spacecraft)[:5])
        raise MagcatError(f"lists several spacecraft ({listed}); give each a file of its own")
    synthetic = sheet.is_synthetic(text, header, rows)
    return Listing(start, stop, cells["label"], lines, "".join(spacecraft), synthetic)


def _text(path: Location) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(sheet.MOST_BYTES + 1)
    except OSError as error:
        raise MagcatError(error.strerror or str(error)) from error
    if path.name.lower().endswith((".cef", ".cdf", "gz")):
        raise MagcatError("is an archive's file; ingest it, and give the store")
    return sheet.sheet_text(data)


def _header(text: str) -> sheet.Header:
    def fits(names: list[str], separator: str) -> bool:
        # Split at spaces, a title is a row of words, of which some may fit.
        return all(_candidates(names).values()) and (separator != " " or len(names) == 3)

    found = sheet.find_header(text, fits)
    if isinstance(found, sheet.Header):
        return found
    if not found:
        raise MagcatError("has no header that names the columns start, stop and label")
    lacking = [role for role, own in _candidates(sheet.plain_names(found)).items() if not own]
    raise MagcatError(
        f"has the columns {', '.join(repr(cell[:30]) for cell in found[:12] if cell)}, "
        f"of which none is known as {' or '.join(lacking)}; name them start, stop and label"
    )


def _candidates(names: list[str]) -> dict[str, list[int]]:
    found = {
        side: sheet.fitting(names, f"{_FILLER}(?:{words}){_FILLER}")
        for side, words in _SIDES.items()
    }
    labels = (sheet.fitting(names, pattern) for pattern in _LABELS)
    return found | {"label": next(filter(None, labels), [])}
