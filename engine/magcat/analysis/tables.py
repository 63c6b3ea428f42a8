"""A query's answer as tables: intervals, coincidences or transitions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from magcat.analysis import spans
from magcat.analysis.scanning import Scan
from magcat.regions.runs import Runs
from magcat.store.entries import Partition
from magcat.times import LATEST, SECOND, Range, union

_TIME = pa.timestamp("ns", "UTC")


@dataclass(frozen=True)
class Listing:
    columns: dict[str, tuple[pa.DataType, str, str]]
    """The type, units and description of each."""
    rows: Iterable[dict[str, Any]]

    @property
    def variables(self) -> dict[str, dict[str, str]]:
        return {
            name: {"units": units, "description": words}
            for name, (_, units, words) in self.columns.items()
            if name not in ("start", "stop")
        }

    def table(self) -> pa.Table:
        schema = pa.schema({name: column[0] for name, column in self.columns.items()})
        pieces = [
            pa.table({name: rows[name] for name in schema.names}, schema=schema)
            for rows in self.rows
            if len(rows["start"])
        ]
        return pa.concat_tables([schema.empty_table(), *pieces])


_ENDS = {"start": (_TIME, "", ""), "stop": (_TIME, "", "")}
_DURATION = {"duration": (pa.float64(), "s", "From start to stop")}
_REGION = {"region": (pa.string(), "1", "The region; empty if it has more than one")}
_NAMED = {
    "population": (pa.int16(), "1", "The population; empty if it has more than one"),
    **_REGION,
    "description": (pa.string(), "1", "Plain words on the population's spectrum"),
}


def intervals(scan: Scan, lengths: Range) -> Listing:
    means = {
        name: (pa.float32(), attrs["units"], f"Mean over the records of: {attrs['description']}")
        for name in scan.shown
        for attrs in [scan.columns[name].attrs]
    }
    records = {"records": (pa.int64(), "1", "The records in the interval")}

    def rows() -> Iterator[dict[str, Any]]:
        for found in _found(scan, lengths):
            yield (
                _timed(found)
                | _named(scan, found)
                | {
                    "records": found["records"],
                    **{name: _mean(found[f"sum {name}"], found[f"count {name}"]) for name in means},
                }
            )

    return Listing(_ENDS | _DURATION | _NAMED | records | means, rows())


def coincidences(scans: Sequence[Scan], least: int, lengths: Range) -> Listing:
    regions = {each.region for scan in scans for each in scan.chosen}
    region = pa.scalar(regions.pop() if len(regions) == 1 else None, pa.string())

    def rows() -> Iterator[dict[str, Any]]:
        streams = map(Scan.runs, scans, _shared_partitions(scans, least), strict=True)
        for found in spans.lasting(spans.whole(spans.coinciding(list(streams), least)), *lengths):
            yield _timed(found) | {"region": pa.repeat(region, len(found["start"]))}

    return Listing(_ENDS | _DURATION | _REGION, rows())


def transitions(
    scan: Scan, lengths: Range, within: int, leaving: Sequence[int], entering: Sequence[int]
) -> Listing:
    """`leaving` and `entering` are the labels that may lie on either side."""
    sides = {"from": "before", "to": "after"}
    columns = {
        f"{side}_{name}": (kind, units, f"Of the interval {word}: {words}")
        for side, word in sides.items()
        for name, (kind, units, words) in (_NAMED | _DURATION).items()
        if name != "description"
    }

    def rows() -> Iterator[dict[str, Any]]:
        for before, after in spans.changes(_found(scan, lengths), within):
            asked = np.isin(before["label"], leaving) & np.isin(after["label"], entering)
            found = {"start": before["stop"][asked], "stop": after["start"][asked]}
            for side, whole in zip(sides, (before, after), strict=True):
                part = {name: values[asked] for name, values in whole.items()}
                found |= {f"{side}_{k}": v for k, v in (_timed(part) | _named(scan, part)).items()}
            yield found

    return Listing(_ENDS | columns, rows())


def _found(scan: Scan, lengths: Range) -> Iterator[Runs]:
    return spans.lasting(spans.whole(scan.runs(scan.candidates())), *lengths)


def _shared_partitions(scans: Sequence[Scan], least: int) -> list[list[Partition]]:
    """Of each catalog, those at times for which enough of the others have one too."""
    candidates = [scan.candidates() for scan in scans]
    reaches = [
        np.array(union(map(scan.reach, own)), np.int64).reshape(-1, 2).T
        for scan, own in zip(scans, candidates, strict=True)
    ]
    streams = [[{"start": starts, "stop": stops}] for starts, stops in reaches]
    shared = list(spans.whole(spans.coinciding(streams, least)))
    starts, stops = (np.hstack([*(x[end] for x in shared), LATEST]) for end in ("start", "stop"))

    def is_shared(reach: Range) -> bool:
        return bool(starts[np.searchsorted(stops, reach[0], "right")] < reach[1])

    return [
        [each for each in own if is_shared(scan.reach(each))]
        for scan, own in zip(scans, candidates, strict=True)
    ]


def _timed(found: Runs) -> dict[str, Any]:
    start, stop = found["start"], found["stop"]
    return {"start": start, "stop": stop, "duration": (stop - start) / SECOND}


def _named(scan: Scan, found: Runs) -> dict[str, Any]:
    is_mixed = found["lowest"] != found["highest"]
    population = pa.array(found["lowest"], mask=is_mixed)
    regions, words = (pa.array(scan.names.texts(x), pa.string()) for x in ("region", "description"))
    return {
        "population": population,
        "region": regions.take(found["lowest"] if scan.has_one_region_a_label else population),
        "description": words.take(population),
    }


def _mean(total: np.ndarray, count: np.ndarray) -> pa.Array:
    return pa.array((total / np.maximum(count, 1)).astype(np.float32), mask=count == 0)
