"""The distributions behind some intervals of a catalog, as a lazy Dataset."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import dask
import dask.array as da
import numpy as np
import xarray as xr

from magcat.errors import MagcatError
from magcat.files import Location
from magcat.store import Schema, Snapshot, open_store
from magcat.store.dataset import flat_attrs
from magcat.store.entries import Partition
from magcat.store.naming import Names, names_of
from magcat.store.origins import reopened
from magcat.store.partition import PartitionReader
from magcat.times import iso

_STORED_CHUNKS_A_PIECE = 16


class _Rows(NamedTuple):
    partition: Partition
    rows: np.ndarray


def pull(
    catalog: Snapshot, starts: np.ndarray, stops: np.ndarray, moved: Location | None
) -> xr.Dataset:
    """Only the times are read at once, and only those of partitions that an interval meets."""
    data, classified = _open_data(catalog, moved), _classified(catalog)
    stored = {each.span: each for each in data.partitions}
    times, labels, spectra = [np.empty(0, np.int64)], [], []
    for own, time in _records(catalog, starts, stops, data.schema.span):
        span = data.schema.span_of(time[0])
        held = _times(data, stored[span]) if span in stored else np.array([0])
        rows = np.searchsorted(held, time).clip(max=len(held) - 1)
        made_from = _made_from(own.partition, classified.get(span))
        if (held[rows] != time).any() or (made_from and stored[span].digest not in made_from):
            raise MagcatError(
                f"{data.root}: its records near {iso(time[0])} are not those that {catalog.root} "
                "was made from; run classify again"
            )
        times.append(time)
        size = data.schema.chunk_rows * _STORED_CHUNKS_A_PIECE
        for low in range(0, len(rows), size):
            labels.append(_Rows(own.partition, own.rows[low : low + size]))
            spectra.append(_Rows(stored[span], rows[low : low + size]))

    coords = {
        name: (name, np.array(each.values, each.dtype), each.attrs)
        for name, each in data.schema.coords.items()
    }
    time = np.concatenate(times)
    coords["time"] = ("time", time.view("datetime64[ns]"), {})
    place = np.searchsorted(starts, time, "right") - 1
    coords["interval"] = ("time", place, {"description": "The row of the query's intervals"})
    variables = _variables(data, spectra)
    for name, variable in _variables(catalog, labels).items():
        variables[f"catalog_{name}" if name in variables else name] = variable
    attrs = data.attrs | {"credit": catalog.schema.attrs.get("credit"), "catalog": catalog.attrs}
    return xr.Dataset(variables, coords, flat_attrs(attrs))


def _open_data(catalog: Snapshot, moved: Location | None) -> Snapshot:
    provenance = catalog.provenance.get("made_by", {}).get("catalog", catalog.provenance)
    described = provenance["inputs"]["data"]
    data = open_store(moved, "distributions") if moved else reopened(described)
    if data is None:
        raise MagcatError(
            f"the distributions are no longer at {described['path']}; give their place as moved="
        )
    if data.schema.title != described["product"]:
        raise MagcatError(f"{data.root}: holds {data.schema.title}, not {described['product']}")
    return data


def _classified(catalog: Snapshot) -> dict[int, Partition]:
    """By span, the partitions of the catalog that this one was joined from, if it is there."""
    source = catalog.provenance["inputs"].get("catalog")
    found = reopened(source) if source else None
    return {each.span: each for each in found.partitions} if found else {}


def _made_from(partition: Partition, classified: Partition | None) -> tuple[str, ...]:
    """The digests of the distributions that were classified, where they are known."""
    if classified and classified.digest in partition.made_from["catalog"]:
        partition = classified
    return partition.made_from.get("data", ())


def _records(
    catalog: Snapshot, starts: np.ndarray, stops: np.ndarray, span: int
) -> Iterator[tuple[_Rows, np.ndarray]]:
    """The rows in the intervals, and their times, in pieces that each lie in one `span`."""

    def inside(first: np.ndarray | int, last: np.ndarray | int) -> np.ndarray:
        return np.searchsorted(starts, last, "right") > np.searchsorted(stops, first, "right")

    for partition in catalog.partitions:
        if inside(partition.first, partition.last):
            time = _times(catalog, partition)
            found = np.flatnonzero(inside(time, time))
            firsts = np.unique(time[found] // span, return_index=True)[1]
            for rows in np.split(found, firsts)[1:]:
                yield _Rows(partition, rows), time[rows]


def _times(store: Snapshot, partition: Partition) -> np.ndarray:
    return PartitionReader(store.root, store.schema, partition).read("time")


def _variables(store: Snapshot, pieces: list[_Rows]) -> dict[str, xr.Variable]:
    names = names_of(store)
    layout = names.layout(store.schema) if names else store.schema
    variables = {}
    for name in layout.visible:
        variable, empty = layout.variables[name], layout.empty(name, 0)
        parts = [
            da.from_delayed(
                dask.delayed(partial(_take, store.root, store.schema, names, name, piece))(),
                (len(piece.rows), *empty.shape[1:]),
                meta=empty,
            )
            for piece in pieces
        ]
        values = da.concatenate(parts) if parts else empty
        variables[name] = xr.Variable(("time", *variable.dims), values, flat_attrs(variable.attrs))
    return variables


def _take(root: Location, schema: Schema, names: Names | None, name: str, at: _Rows) -> np.ndarray:
    read = partial(PartitionReader(root, schema, at.partition).take, rows=at.rows)
    return names.column(name, read) if names else read(name)
