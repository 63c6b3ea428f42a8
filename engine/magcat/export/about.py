"""What an exported file says of itself: what it holds, how that was made and whom to credit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from magcat.regions.medians import median_names
from magcat.store import Schema, Snapshot
from magcat.store.naming import names_of
from magcat.times import EARLIEST, LATEST, Range, overlap
from magcat.version import __version__

Attrs = dict[str, Any]

MAKER = f"magcat {__version__}"
_ALWAYS = EARLIEST, LATEST
_REGION_METHOD = "Model-labelled regions, by a method after Bakrania et al. (2020)"
_INTERVAL_COLUMNS = {
    "status": "labelled, unknown or no_data",
    "reason": "Why the time has no label",
    "description": "The population's spectrum in words",
    "records": "The number of records in the interval",
    "gaps": "The number of data gaps that the interval spans",
    "context_missing": "The number of records that lack a value of the context",
    "aspoc_records": "The number of records with ASPOC active",
}


@dataclass(frozen=True)
class About:
    title: str
    synthetic: bool
    credit: str
    provenance: Attrs = field(default_factory=dict)
    """How the rows were made, as plain values."""
    variables: dict[str, Attrs] = field(default_factory=dict)
    """The `units` and `description` of each."""
    times: Range = _ALWAYS
    """Those that were asked for."""
    sources: Callable[[int, int], list[str]] = lambda start, stop: []
    """The names of the archive's files behind a range of times."""

    def attrs(self, times: Range = _ALWAYS) -> Attrs:
        """All of it, for a file that holds this range."""
        sources = self.sources(*overlap(times, self.times))
        return {
            **self.provenance,
            "magcat": self.provenance.get("magcat", __version__),
            "exported_by": MAKER,
            "title": self.title,
            "synthetic": self.synthetic,
            "credit": self.credit,
            "variables": self.variables,
            **({"sources": sources} if sources else {}),
        }

    @property
    def summary(self) -> str:
        warning = "SYNTHETIC data, not measurements: " * self.synthetic
        return f"{warning}{self.title}, written by {MAKER}"


def shown_schema(snapshot: Snapshot) -> Schema:
    names = names_of(snapshot)
    return names.layout(snapshot.schema) if names else snapshot.schema


def about_store(snapshot: Snapshot, table: str | None = None, times: Range = _ALWAYS) -> About:
    """Of a store's records in a range, or of the rows of one of its tables."""
    names, schema = names_of(snapshot), shown_schema(snapshot)
    provenance = snapshot.attrs | {"store": snapshot.describe()} | (names.attrs if names else {})
    variables = {name: schema.variables[name].attrs for name in schema.visible}
    if table:
        provenance |= snapshot.holdings.tables[table].settings
        variables = _of_intervals(variables)
    credits = [schema.attrs.get("credit"), _REGION_METHOD if names else None]
    return About(
        schema.title,
        schema.synthetic,
        "; ".join(filter(None, credits)),
        provenance,
        variables,
        times,
        snapshot.source_names,
    )


def _of_intervals(variables: dict[str, Attrs]) -> dict[str, Attrs]:
    columns = {}
    for name, attrs in variables.items():
        words = attrs.get("description", name)
        if name.endswith("probability"):
            words = f"Mean over the interval. {words}"
        elif name not in ("population", "region"):
            words = f"Median over the interval. {words}"
        for column in median_names([name]):
            columns[column] = {"units": attrs.get("units", "1"), "description": words}
    return columns | {
        name: {"units": "1", "description": words} for name, words in _INTERVAL_COLUMNS.items()
    }
