"""A query's filters, checked against one catalog and turned into tests on its columns."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from magcat.errors import MagcatError, suggest
from magcat.export.flattening import column_names
from magcat.store import Schema, Snapshot
from magcat.store.naming import Names, Population

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_LABELS = ("population", "nearest_population", "status")
_DASHES = "[\u2212\u2013]"  # a minus, as papers and word processors set it
# In a joined catalog, these could be the spacecraft's own field or the solar wind's.
_TWO_FIELDS = {f"b{axis}": (f"b_{axis}", f"imf_b{axis}") for axis in "xyz"}


class Column(NamedTuple):
    variable: str
    component: int | None
    attrs: dict[str, Any]


class Bound(NamedTuple):
    column: str
    sign: str
    value: float

    def __str__(self) -> str:
        return f"{self.column} {self.sign} {self.value:.10g}"

    def holds(self, values: np.ndarray) -> np.ndarray:
        # As a Python float it is compared in the column's precision, so that 0.1 equals 0.1.
        return COMPARISONS[self.sign](values, self.value)


@dataclass(frozen=True)
class Filters:
    regions: Sequence[str] = ()
    populations: Sequence[int] = ()
    descriptions: Sequence[str] = ()
    bounds: Sequence[Bound] = ()


def parse_bounds(sign: str, texts: Iterable[str]) -> list[Bound]:
    bounds = []
    for text in texts:
        name, _, number = (part.strip() for part in text.lower().partition("="))
        try:
            value = (_kp if name == "kp" else float)(re.sub(_DASHES, "-", number))
        except ValueError:
            value = np.nan
        if not (np.isfinite(value) and name):
            raise MagcatError(f"{text!r} is not a limit; write a column and a number, like ae=300")
        bounds.append(Bound(name, sign, value))
    return bounds


def _kp(text: str) -> float:
    """Kp goes in thirds, so that 2+, 2.3 and 2.33 all mean 7/3."""
    if parts := re.fullmatch(r"(\d)([-o+])", text):
        return int(parts[1]) + ("-o+".index(parts[2]) - 1) / 3
    value = float(text)
    third = float(np.rint(3 * value)) / 3
    return third if abs(third - value) < 0.04 else value


def check_possible(bounds: Sequence[Bound]) -> None:
    for low in (bound for bound in bounds if ">" in bound.sign):
        for high in (b for b in bounds if "<" in b.sign and b.column == low.column):
            middle = np.array(low.value / 2 + high.value / 2)
            if not (low.holds(middle) and high.holds(middle)):
                raise MagcatError(f"no value is both {low} and {high}")


def columns_of(schema: Schema) -> dict[str, Column]:
    """The numbers that a record has, under the names that `export` gives them."""
    columns: dict[str, Column] = {}
    for name in schema.visible:
        variable = schema.variables[name]
        attrs = {key: variable.attrs.get(key, "") for key in ("units", "description")}
        if variable.dims == ("component",):
            parts = enumerate(column_names(schema, name))
            columns |= {part: Column(name, place, attrs) for place, part in parts}
        elif not variable.dims and name not in _LABELS:
            columns[name] = Column(name, None, attrs)
    return columns


def find_columns(catalog: Snapshot, wanted: Iterable[str]) -> dict[str, Column]:
    columns = columns_of(catalog.schema)
    for name in wanted:
        if name in columns:
            continue
        alike = [each for each in _TWO_FIELDS.get(name, ()) if each in columns]
        alike = alike or [each for each in columns if each.endswith(f"_{name}")]
        hint = f"did you mean {' or '.join(alike)}?" if alike else suggest(name, columns)
        if "joined" not in catalog.schema.attrs and (
            name.startswith(("imf_", "sw_")) or not hint.endswith("?")
        ):
            hint = f"`magcat join` adds OMNI and the oval; it has {', '.join(columns)}"
        raise MagcatError(f"{catalog.root}: has no column {name!r}; {hint}")
    return {name: columns[name] for name in wanted}


def choose_populations(names: Names, filters: Filters) -> list[Population]:
    """Those that meet each of the three kinds of filter, by any of its values."""
    everyone = chosen = names.populations
    for number in filters.populations:
        if not 1 <= number <= len(names.regions):
            raise MagcatError(f"there is no population {number}; it has 1 to {len(names.regions)}")
    if filters.regions:
        regions = {find_region(text, everyone) for text in filters.regions}
        chosen = [each for each in chosen if _folded(each.region) in regions]
    if filters.populations:
        chosen = [each for each in chosen if set(each.members) & set(filters.populations)]
        if not chosen:
            raise MagcatError("none of these populations is in these regions")
    for text in filters.descriptions:
        if not any(_is_described(each, text) for each in chosen):
            parts = {part for each in chosen for part in re.split("; |, ", each.description)}
            raise MagcatError(
                f"no population {'among those chosen ' * (chosen != everyone)}is described as "
                f"{text!r}; {_other_words(text, parts)}"
            )
    if filters.descriptions:
        chosen = [p for p in chosen if any(_is_described(p, t) for t in filters.descriptions)]
    for column in {bound.column for bound in filters.bounds} & names.outdated.keys():
        if blank := [each.number for each in chosen if names.outdated[column][each.number]]:
            raise MagcatError(
                f"population {blank[0]} has had no {column} since `regions name` changed it; "
                "leave out the population or the limit"
            )
    return chosen


def find_region(text: str, populations: Sequence[Population]) -> str:
    """The region's name, in the form in which names are compared."""
    wanted = _folded(text)
    if any(_folded(each.region) == wanted for each in populations):
        return wanted
    hint = suggest(text.lower(), {each.region for each in populations})
    for each in populations:
        words = wanted.removesuffix(f" {_folded(each.region)}")
        if words != wanted and _is_described(each, words):
            hint = f'did you mean --region "{each.region}" --description "{words}"?'
    raise MagcatError(f"there is no region {text!r}; {hint}")


def label_of(population: Population, by: str) -> str:
    """What the records of one interval have in common."""
    return {"region": _folded(population.region), "population": str(population.number)}.get(by, "")


def _other_words(text: str, parts: set[str]) -> str:
    if text in parts:
        return "a merged one counts only if each of its parts is"
    return suggest(text, parts)


def _is_described(population: Population, text: str) -> bool:
    """Of a merged population, each part must be."""
    phrase = f" {_words(text)} "
    return all(phrase in f" {_words(part)} " for part in population.description.split("; "))


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", _folded(text)))


def _folded(name: str) -> str:
    return " ".join(normalize("NFKC", name).replace("_", " ").casefold().split())
