"""A store of intervals as a table: start, stop, label and region, then the other variables."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from magcat.store.schema import Batch, Schema
from magcat.store.snapshot import Selection, Snapshot


def interval_frame(snapshot: Snapshot) -> pd.DataFrame:
    frame = pa.concat_tables(interval_tables(snapshot.select())).to_pandas()
    frame.attrs = snapshot.attrs
    return frame


def interval_tables(selection: Selection) -> Iterator[pa.Table]:
    """Stream the intervals. The first piece is empty, so that the columns are always known."""
    schema = selection.schema
    empty = {name: schema.empty(name, 0) for name in ["time", *schema.visible]}
    for batch in chain([empty], selection.batches()):
        yield _table(schema, batch)


def label_words(schema: Schema, codes: np.ndarray) -> list[str | None]:
    flags = schema.variables["label"].attrs
    words = dict(zip(flags["flag_values"], flags["flag_meanings"].split(), strict=True))
    return [words.get(code) for code in codes.tolist()]


def _table(schema: Schema, batch: Batch) -> pa.Table:
    utc = pa.timestamp("ns", "UTC")
    columns = {"start": pa.array(batch.pop("time"), utc), "stop": pa.array(batch.pop("stop"), utc)}
    if "regions" in schema.attrs:
        labels = label_words(schema, batch.pop("label"))
        region_of = {
            own: each["name"] for each in schema.attrs["regions"] for own in each["labels"]
        }
        columns["label"] = pa.array(labels, pa.string())
        columns["region"] = pa.array([region_of.get(label) for label in labels], pa.string())
    for name, values in batch.items():
        dims = schema.variables[name].dims
        for place in np.ndindex(values.shape[1:]):
            heading = "_".join([name, *(f"{d}{i}" for d, i in zip(dims, place, strict=True))])
            columns[heading] = pa.array(values[:, *place], from_pandas=True)
    return pa.table(columns)
