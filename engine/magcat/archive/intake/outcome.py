"""What an ingest did."""

import re
from collections import Counter
from dataclasses import dataclass, field

from magcat.files import Location

_MOST_LISTED = 5
_MOST_DATASETS = 3
_OTHER = re.compile(r"holds (\S+), (?:not|which is not from) \S+")


@dataclass(frozen=True)
class Ingested:
    store: Location
    title: str = "no data"
    records: int = 0
    """In the whole store."""
    read: int = 0
    """Files read in this run, empty ones too."""
    unchanged: int = 0
    """Files that the store had already."""
    partitions: int = 0
    """Partitions written or removed in this run."""
    empty: list[str] = field(default_factory=list)
    conflicts: dict[str, int] = field(default_factory=dict)
    """By file, its records that overrule others of the same time with different values."""
    replaced: int = 0
    """Records that gave way to a newer version or revision of their file."""
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    lacking: dict[str, list[str]] = field(default_factory=dict)
    """By companion product, the days of the store for which it has no file yet."""

    def __str__(self) -> str:
        conflicts = {
            name: f"{count:,} of its records replace different values at the same times"
            for name, count in self.conflicts.items()
        }
        lacking = {
            name: f"no file yet for {len(days):,} of the store's days, from {days[0]} on"
            for name, days in self.lacking.items()
        }
        return "\n".join(
            [
                f"{self.store}: {self.title}, {self.records:,} records",
                f"  files: {self.read} read, {self.unchanged} already in, "
                f"{len(self.skipped)} skipped, {len(self.failed)} failed",
                *[f"  newer versions replaced {self.replaced:,} records"] * bool(self.replaced),
                *_skipped(self.skipped),
                *_listed("empty", dict.fromkeys(self.empty, "no records")),
                *_listed("differs", conflicts),
                *_listed("lacking", lacking),
                *(f"  failed: {name}: {cause}" for name, cause in self.failed.items()),
            ]
        )


def _skipped(reasons: dict[str, str]) -> list[str]:
    """Files of other datasets take one line, so that a failure stands out."""
    others = {name: found[1] for name, why in reasons.items() if (found := _OTHER.fullmatch(why))}
    rest = {name: why for name, why in reasons.items() if name not in others}
    counts = [f"{dataset} ({count})" for dataset, count in Counter(others.values()).most_common()]
    if len(counts) > _MOST_DATASETS + 1:
        counts[_MOST_DATASETS:] = [f"and {len(counts) - _MOST_DATASETS} more (--json lists all)"]
    return [f"  other datasets: {', '.join(counts)}"] * bool(counts) + _listed("skipped", rest)


def _listed(label: str, notes: dict[str, str]) -> list[str]:
    lines = [f"  {label}: {name}: {note}" for name, note in notes.items()]
    if len(lines) > 2 * _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"  {label}: {len(lines) - _MOST_LISTED} more (--json lists all)"]
    return lines
