"""A store as a lazy xarray Dataset, and a catalog's intervals as a DataFrame."""

import json
from collections.abc import Iterable
from functools import partial
from os import PathLike
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from magcat.files import Location, local_copy, locate
from magcat.store.entries import Partition
from magcat.store.naming import INTERVALS, TIMELINE, Names, names_of
from magcat.store.origins import warn_of_old_names
from magcat.store.partition import PartitionReader
from magcat.store.snapshot import Selection, open_near, open_store
from magcat.store.tables import table_path
from magcat.times import time_range
lazy from magcat.store.interval_rows import interval_frame
lazy from magcat.store.xarray_engine import MagcatEngine

_DASK_CHUNK_IN_STORED_CHUNKS = 16

_Piece = tuple[Partition, range]


def open(path: str | PathLike[str] | Location, start: Any = None, stop: Any = None) -> xr.Dataset:
    """Open a store or catalog as a Dataset of Dask arrays. Only the times are read at once.

    Parameters
    ----------
    path
        The store's folder, or its s3:// URL.
    start, stop
        UTC times, as text or datetimes. `stop` is excluded.
    """
    return xr.open_dataset(
        str(locate(path)), engine=MagcatEngine, chunks={}, start=start, stop=stop
    )


def intervals(catalog: str | PathLike[str] | Location, *, unlabelled: bool = False) -> pd.DataFrame:
    """The intervals of a region catalog, or of a list such as ECLAT, one a row.

    Parameters
    ----------
    catalog
        The catalog's or store's folder.
    unlabelled
        Also list the time with no label, with its `status` and `reason`, and so leave no hole.
    """
    snapshot = open_store(locate(catalog))
    warn_of_old_names(snapshot)
    if snapshot.schema.has_intervals and not unlabelled:
        return interval_frame(snapshot)
    with local_copy(table_path(snapshot, TIMELINE if unlabelled else INTERVALS)) as table:
        return pd.read_parquet(table)


def lazy_dataset(path: Location, start: Any, stop: Any, drop: Iterable[str]) -> xr.Dataset:
    wanted = time_range(*(t if t is None else str(t) for t in (start, stop)))
    snapshot = open_near(path, wanted)
    warn_of_old_names(snapshot)
    names = names_of(snapshot)
    schema = names.layout(snapshot.schema) if names else snapshot.schema
    selection = snapshot.select(*wanted)
    pieces = [(reader.partition, rows) for reader, rows in selection.pieces()]
    chunks = _chunk_lengths(pieces, snapshot.schema.chunk_rows * _DASK_CHUNK_IN_STORED_CHUNKS)
    variables = {
        name: _StoredVariable(
            ("time", *schema.variables[name].dims),
            indexing.LazilyIndexedArray(_StoredArray(selection, pieces, name, names)),
            flat_attrs(schema.variables[name].attrs),
            {"preferred_chunks": {"time": chunks}},
        )
        for name in schema.visible
    }
    coords: dict[str, Any] = {}
    for name, times in selection.read(["stop"] * schema.has_intervals).items():
        attrs = {"description": schema.columns[name].attrs.get("description", "")}
        coords[name] = ("time", times.view("datetime64[ns]"), attrs)
        variables.pop(name, None)
    for name, coordinate in schema.coords.items():
        coords[name] = (name, np.array(coordinate.values, coordinate.dtype), coordinate.attrs)
    dataset = xr.Dataset(
        variables, coords, flat_attrs(snapshot.attrs | (names.attrs if names else {}))
    )
    return dataset.drop_vars(drop, errors="ignore")


class _StoredVariable(xr.Variable):
    """xarray names Dask arrays by the arguments of `open_dataset`, which two commits share.

    Dask would then take one for the other, so each name is made unique.
    """

    __slots__ = ()

    def chunk(self, *args: Any, **kwargs: Any) -> Any:
        options = kwargs.get("from_array_kwargs") or {}
        if name := options.get("name"):
            kwargs["from_array_kwargs"] = options | {"name": f"{name}{uuid4().hex}"}
        return self.to_base_variable().chunk(*args, **kwargs)


class _StoredArray(BackendArray):
    def __init__(
        self, selection: Selection, pieces: list[_Piece], name: str, names: Names | None
    ) -> None:
        self._selection, self._pieces, self._name, self._names = selection, pieces, name, names
        schema = names.layout(selection.schema) if names else selection.schema
        self._edges = np.cumsum([0, *(len(rows) for _, rows in pieces)])
        self.shape = (int(self._edges[-1]), *schema.row_shape(name))
        self.dtype = np.dtype(schema.columns[name].dtype)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.OUTER_1VECTOR, self._get
        )

    def _get(self, key: tuple[Any, ...]) -> np.ndarray:
        wanted = key[0]
        rows = np.arange(*wanted.indices(self.shape[0])) if isinstance(wanted, slice) else wanted
        read = partial(self._take, np.atleast_1d(rows))
        values = self._names.column(self._name, read) if self._names else read(self._name)
        for axis in range(len(key) - 1, 0, -1):
            values = values[(slice(None),) * axis + (key[axis],)]
        return values if np.ndim(rows) else values[0, ...]

    def _take(self, rows: np.ndarray, name: str) -> np.ndarray:
        selection, cuts = self._selection, np.searchsorted(rows, self._edges)
        parts = []
        for i in np.flatnonzero(np.diff(cuts)):
            partition, held = self._pieces[i]
            own = rows[cuts[i] : cuts[i + 1]] - self._edges[i] + held.start
            parts.append(
                PartitionReader(selection.root, selection.schema, partition).take(name, own)
            )
        return selection.join(name, parts)


def _chunk_lengths(pieces: list[_Piece], size: int) -> tuple[int, ...]:
    """Dask chunks that never straddle a partition or a stored chunk."""
    return tuple(
        min(start + size, rows.stop) - max(start, rows.start)
        for _, rows in pieces
        if rows
        for start in range(rows.start // size * size, rows.stop, size)
    ) or (0,)


def flat_attrs(attrs: dict[str, Any]) -> dict[str, Any]:
    """Nested values as JSON text, and no None, as xarray's writers need them."""
    return {
        name: json.dumps(value) if _is_nested(value) else value
        for name, value in attrs.items()
        if value is not None
    }


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_is_nested, value)))
