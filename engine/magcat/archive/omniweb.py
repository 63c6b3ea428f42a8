"""OMNIWeb's listings: a `.lst` of numbers, whose columns a `.fmt` file beside it names."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from magcat.archive.description import Product
from magcat.archive.formats import clocks
from magcat.archive.formats.containers import Entry, NoIncludeError
from magcat.archive.formats.table import Table
from magcat.archive.sections import Origin, TimeDescription, VariableDescription
from magcat.errors import MagcatError
from magcat.times import MINUTE

_ITEM = re.compile(r"^\s*(\d+)\s+(\S.*?)\s+([IF])(\d\d?)(?:\.(\d))?\s*$", re.MULTILINE)
_CLOCK = {"year": "year", "day": "day", "doy": "day", "hour": "hour", "minute": "minute"}
# Labels without their spaces and marks. The misspellings are OMNIWeb's own.
_OMNI = {
    "bx": "bxntgsegsm",
    "by": "byntgsm",
    "bz": "bzntgsm",
    "speed": "(swplasma|flow)?speedkms",
    "density": "swprotondensityncm3|protondensityncc",
    "temperature": "(swplasma|proton)?temperaturek",
    "pressure": "flowpressure(npa)?",
    "electric_field": "e?elecr?tricfield(mvm)?",
    "beta": "(total)?plasmabeta",
    "mach": "alfv?enmachnumber",
    "pc": "pcn?index",
    "kp": "kpindex",
    **{name: f"{name}index(nt)?" for name in ("ae", "al", "au", "dst")},
    **{name: f"{name.replace('_', '')}nt" for name in ("sym_d", "sym_h", "asy_d", "asy_h")},
}
_OTHERS = {
    "b_magnitude": "scalarbnt|fieldmagnitudeaveragent",
    **{f"b{axis}_gse": f"b{axis}ntgse" for axis in "yz"},
    **{f"v{axis}": f"v{axis}velocitykms" for axis in "xyz"},
}
_ALPHA_RATIO_FILL = 9.999  # also in HRO2, whose F7.3 has room for another nine
_UNITS = re.compile(r", ?(nT|km/s|K|Re|sec)\b")


class Item(NamedTuple):
    column: int
    label: str
    fill: float

    @property
    def key(self) -> str:
        return re.sub("[^a-z0-9]", "", self.label.lower())


def is_listing(entry: Entry, table: Table, products: Sequence[Product]) -> bool:
    """Unless it fits a user's own description of a table."""
    own = (each for each in products if each.kind != "omni" and not each.circles)
    is_named = entry.name.lower().removesuffix(".gz").endswith(".lst")
    return is_named and not any(table.columns in each.columns for each in own)


def listed_product(entry: Entry, table: Table, products: Sequence[Product]) -> Product:
    """The OMNI product of the listing's cadence, with just the listing's variables."""
    items = _items(entry)
    if table.columns != len(items):
        raise MagcatError(f"it has {table.columns} columns, but its .fmt names {len(items)}")
    clock = {_CLOCK[item.key]: Origin(column=item.column) for item in items if item.key in _CLOCK}
    if not {"year", "day", "hour"} <= clock.keys():
        raise MagcatError("its .fmt does not name the year, day and hour")
    time = TimeDescription.model_validate(clock | {"tag": "start"})
    minutes = _minutes_apart(table, time)
    fitting = [p for p in products if p.kind == "omni" and p.cadence_ns == minutes * MINUTE]
    if not fitting or (minutes == 60) == ("minute" in clock):
        raise MagcatError(
            f"its rows are {minutes:,} minutes apart; list hourly, 5-minute or 1-minute OMNI"
        )
    variables: dict[str, VariableDescription] = {}
    for item in (item for item in items if item.key not in _CLOCK):
        name, variable = _variable(item, fitting[0])
        if variables.setdefault(name, variable) is not variable:
            raise MagcatError(f"its .fmt names {item.label!r} twice")
    if not variables:
        raise MagcatError("it lists nothing but the time")
    return fitting[0].model_copy(update={"time": time, "variables": variables})


def _items(entry: Entry) -> list[Item]:
    stem, ending = entry.name.removesuffix(".gz").rsplit(".", 1)
    name = f"{stem}.{'FMT' if ending.isupper() else 'fmt'}"
    try:
        text = entry.includes(name).decode("utf-8-sig", "replace").replace("\r", "\n")
    except NoIncludeError:
        raise MagcatError(f"OMNIWeb names its columns in {name}, which is not beside it") from None
    lines = (_ITEM.match(line[:200]) for line in text.split("\n"))
    items = [Item(int(n[1]), n[2], _nines(n[3], int(n[4]), int(n[5] or 0))) for n in lines if n]
    if [item.column for item in items] != list(range(1, len(items) + 1)) or not items:
        raise MagcatError(f"{name} does not list columns from 1 on, as in '5 BZ, nT (GSM) F8.2'")
    return items


def _nines(kind: str, width: int, decimals: int) -> float:
    """A fill leaves one space of its field, as 9999.99 does in F8.2."""
    return float(f"0{'9' * (width - 1 - decimals - (kind == 'F'))}.{'9' * decimals}")


def _minutes_apart(table: Table, time: TimeDescription) -> int:
    """Nothing else tells 1-minute from 5-minute listings, or hourly from daily ones."""
    rows = table.first_rows()
    parts = {
        part: rows[:, origin.column - 1] for part, origin in time.parts.items() if origin.column
    }
    if not (step := np.gcd.reduce(np.diff(clocks.from_parts(parts, 0)))):
        raise MagcatError("it has a single time, which does not tell its resolution")
    return int(step // MINUTE)


def _variable(item: Item, product: Product) -> tuple[str, VariableDescription]:
    known = (name for name, label in (_OMNI | _OTHERS).items() if re.fullmatch(label, item.key))
    words = re.findall("[a-z0-9]+", item.label.lower())
    name = next(known, None) or "_".join(["omniweb", *words])
    if usual := product.variables.get(name):
        own = {"column": item.column, "fill": item.fill, "unless_decimals": None}
        return name, usual.model_copy(update=own)
    units = _UNITS.search(item.label)
    fill = _ALPHA_RATIO_FILL if "nanp" in item.key else item.fill
    return name, VariableDescription(
        column=item.column,
        fill=fill,
        units=units[1] if units else "1",
        description=f"As OMNIWeb lists it: {item.label}",
    )
