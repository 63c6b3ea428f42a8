"""A store's records as a flat table: one row a time, one column a value."""

from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from magcat.store import Batch, Schema


def flat_tables(batches: Iterable[Batch], schema: Schema) -> Iterator[pa.Table]:
    """Stream the records. The first piece is empty, so that the columns are always known."""
    labels = {name: column_names(schema, name) for name in schema.visible}
    empty = {name: schema.empty(name, 0) for name in schema.columns}
    for batch in chain([empty], batches):
        yield _flat(schema, labels, batch)


def column_attrs(schema: Schema, names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each column of these variables has its variable's units and description."""
    return {
        column: schema.variables[name].attrs
        for name in names
        for column in column_names(schema, name)
    }


def column_names(schema: Schema, name: str) -> list[str]:
    """`poleward` becomes `poleward_mlt0` to `poleward_mlt23`, and a vector `b_x` to `b_z`."""
    variable = schema.variables[name]
    if variable.dims == ("component",) and "GSE" in variable.attrs.get("description", ""):
        return [f"{name}_{axis}" for axis in "xyz"]
    labels = [_suffixes(schema, dim) for dim in variable.dims]
    return ["_".join([name, *place]) for place in product(*labels)]


def dimension_labels(schema: Schema, dim: str) -> tuple[float, ...]:
    return schema.coords[dim].values if dim in schema.coords else tuple(range(schema.sizes[dim]))


def _suffixes(schema: Schema, dim: str) -> list[str]:
    """By value, but by position where two values look alike, and so would share a column."""
    labels = [f"{dim}{value:g}" for value in dimension_labels(schema, dim)]
    return labels if len({*labels}) == len(labels) else [f"{dim}{i}" for i in range(len(labels))]


def _flat(schema: Schema, names: dict[str, list[str]], batch: Batch) -> pa.Table:
    columns = {"time": pa.array(batch["time"], pa.timestamp("ns", "UTC"))}
    for name, labels in names.items():
        attrs = schema.variables[name].attrs
        values = np.ascontiguousarray(batch[name].reshape(len(batch[name]), len(labels)).T)
        for label, column in zip(labels, values, strict=True):
            if name.endswith(("status", "reason", "check")) and "flag_values" in attrs:
                columns[label] = _worded(column, attrs["flag_values"], attrs["flag_meanings"])
            elif column.dtype == object:
                columns[label] = pa.array(column, pa.string(), mask=column == "")
            else:
                columns[label] = pa.array(column, from_pandas=True)  # NaN becomes an empty cell
    return pa.table(columns)


def _worded(codes: np.ndarray, values: list[int], meanings: str) -> pa.Array:
    places = pc.index_in(codes, pa.array(values, pa.from_numpy_dtype(codes.dtype)))
    return pa.DictionaryArray.from_arrays(places, meanings.split())
