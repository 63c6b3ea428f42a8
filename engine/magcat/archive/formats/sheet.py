"""Named columns of text, as people type them or a spreadsheet saves them."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from magcat.errors import MagcatError

MOST_BYTES = 64 * 2**20
MOST_TITLE_LINES, MOST_TITLE_CHARACTERS = 1000, 2**18
_SEPARATORS = ",;\t| "
_OTHER_ZONE = re.compile(
    r"(?i)(?:(?:UTC?|GMT) ?|(?<=[(\[ ]))[+-] ?(?=[0:]*[1-9])\d[\d:.]*|(?<!not )local"
    r"|\b(?:(?:[CEMP]|AK?|A[CEW]|NZ)[SD]T|[CEW]ES?T|[BHIJKL]ST|SAST|BJT|HKT|SGT|MSK|LT|TAI|GPS|TT"
    r"|TDB|Beijing|Moscow|(?:Africa|America|Asia|Australia|Europe|Pacific|US)/\w+)\b"
)
_SYNTHETIC = r"(?m)^[^\w\n#]*+#.*\bSYNTHETIC\b"

Row = tuple[int, list[str]]
"""The line on which it begins, and its cells."""


class Header(NamedTuple):
    separator: str
    line: int
    cells: list[str]


def sheet_text(data: bytes) -> str:
    """`data` may stop one byte past the limit."""
    if len(data) > MOST_BYTES:
        raise MagcatError("is larger than the limit of 64 MiB for a list")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise MagcatError("is not UTF-8 text; save it as CSV in UTF-8")
    return text.rstrip("\x1a")


def find_header(text: str, fits: Callable[[list[str], str], bool]) -> Header | list[str]:
    """The first line whose names and separator fit, below any titles; else the likeliest cells."""
    nearest: list[str] = []
    top = io.StringIO(text[:MOST_TITLE_CHARACTERS])
    for number, line in enumerate(islice(top, MOST_TITLE_LINES), 1):
        splits = {
            separator: cells
            for separator in _SEPARATORS
            for _, cells in _rows(line.lstrip("#")[:10_000], separator, 0)
        }
        for separator, cells in splits.items():
            if fits(plain_names(cells), separator):
                return Header(separator, number, cells)
        widest = max((splits[each] for each in splits if each != " "), key=len, default=[])
        is_data = sum(bool(re.search(r"\d{4}.*\d:\d\d|\d{4}-\d", cell[:99])) for cell in widest) > 1
        if is_data and not line.startswith("#") and nearest:
            break
        if sum(map(bool, widest)) > 1 and not is_data and not line.startswith("#"):
            nearest = widest
    return nearest


def check_utc(header: Header, places: list[int]) -> None:
    """Refuse columns of times whose names have another zone in brackets."""
    for cell in (header.cells[place] for place in places):
        if zone := _OTHER_ZONE.search(re.sub(r"^[^(\[]*", "", cell)):
            raise MagcatError(f"the column {cell!r} is in {zone[0]}; give the times in UTC")


def body_rows(text: str, header: Header, fewest: int) -> list[Row]:
    """Each has `fewest` cells at least, and no more than the header."""
    names = plain_names(header.cells)
    if header.separator == " ":  # which does not show where a cell was left empty
        fewest = sum(map(bool, header.cells))
    rows: list[Row] = []
    for line, cells in _rows(text, header.separator, header.line):
        # Files that were joined repeat the header.
        if cells[0].startswith("#") or (not cells[0][:1].isdigit() and plain_names(cells) == names):
            continue
        if any("\n" in cell and re.search(r"\n.*\d:\d\d", cell) for cell in cells):
            raise MagcatError(f"line {line} opens a quote that runs on over the rows below it")
        if any(cells[len(names) :]) or len(cells) < fewest:
            raise MagcatError(
                f"line {line} has {len(cells)} cells, where the header has {len(names)}"
            )
        rows.append((line, cells))
    return rows


def column(rows: list[Row], places: list[int]) -> list[str]:
    """Several places, such as a date's and a clock's, are joined."""
    return [" ".join(" ".join(cells[i : i + 1]) for i in places).strip() for _, cells in rows]


def plain_names(cells: list[str]) -> list[str]:
    """`Start time (UTC)` becomes `starttime`."""
    return [re.sub(r"\([^(]*?\)|\[[^[]*?\]|[^a-z0-9]", "", cell.lower()) for cell in cells]


def fitting(names: list[str], pattern: str) -> list[int]:
    return [place for place, name in enumerate(names) if re.fullmatch(pattern, name)]


def only(names: list[str], role: str, places: list[int]) -> list[int]:
    """A role's one column or, for a time in two, that of the date and that of the clock."""
    places = sorted(places, key=lambda place: "date" not in names[place])
    is_date_and_clock = ["date" in names[place] for place in places] == [True, False]
    if len(places) > 1 and not is_date_and_clock:
        rivals = " and ".join(names[place] for place in places)
        raise MagcatError(f"the columns {rivals} could each be the {role}; rename all but one")
    return places


def is_synthetic(text: str, header: Header, rows: list[Row]) -> bool:
    """As a comment says, or the column that magcat's exports have."""
    noted = column(rows, fitting(plain_names(header.cells), "data"))
    return "synthetic" in noted or bool(re.search(_SYNTHETIC, text))


def _rows(text: str, separator: str, skipped: int) -> Iterator[Row]:
    """The rows after some lines that hold anything."""
    lines = islice(io.StringIO(text), skipped, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise MagcatError(f"line {line}: {error}") from error
