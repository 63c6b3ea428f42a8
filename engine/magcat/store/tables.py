"""Tables derived from a catalog, such as its intervals, and the summaries that they come from."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import numpy as np
from safetensors.numpy import load, save
lazy import pyarrow as pa

from magcat.digests import digest_of_bytes, digest_of_file
from magcat.errors import DamagedError, MagcatError
from magcat.files import Location, publish_bytes, publish_copy
from magcat.store.entries import Attachment
from magcat.store.snapshot import Snapshot
lazy from magcat.store.tabular import read_parquet, write_csv, write_parquet


def checked_path(root: Location, attachment: Attachment) -> Location:
    path = root / "data" / attachment.name
    with _damage(path):
        _check(path, digest_of_file(path), attachment)
    return path


def write_summary(root: Location, partition: str, arrays: dict[str, np.ndarray]) -> Attachment:
    name = f"{partition.removesuffix('.zarr')}.summary"
    data = save({name: np.asarray(x, order="C") for name, x in arrays.items()})
    publish_bytes(root / "data" / name, data)
    return Attachment(name=name, digest=digest_of_bytes(data))


def read_summary(root: Location, summary: Attachment) -> dict[str, np.ndarray]:
    path = root / "data" / summary.name
    with _damage(path):
        data = path.read_bytes()
    _check(path, digest_of_bytes(data), summary)
    return load(data)


def _check(path: Location, digest: str, attachment: Attachment) -> None:
    if digest != attachment.digest:
        raise DamagedError(f"{path} is damaged (its checksum does not match)")


@contextmanager
def _damage(path: Location) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise DamagedError(f"{path} is missing") from None


def write_table(
    root: Location, name: str, pieces: Iterable[pa.Table], attrs: dict[str, Any]
) -> tuple[Attachment, int]:
    path = root / "data" / f"{name}-{uuid4().hex[:12]}.parquet"
    rows = write_parquet(path, pieces, attrs)
    return Attachment(name=path.name, digest=digest_of_file(path)), rows


def table_path(snapshot: Snapshot, name: str) -> Location:
    """The Parquet file of a table, if it agrees with the catalog's records."""
    table = snapshot.holdings.tables.get(name)
    if table is None:
        raise MagcatError(f"{snapshot.root}: holds {snapshot.schema.kind}, which has no {name}")
    if table.partitions != snapshot.holdings.digest:
        raise MagcatError(
            f"{snapshot.root}: its {name} are behind its records, since a run has not finished; "
            "wait for it, or run it again"
        )
    return checked_path(snapshot.root, table.file)


def refresh_copies(snapshot: Snapshot, name: str) -> None:
    """Keep `NAME.parquet` and `NAME.csv`, at the top of the catalog, equal to the table."""
    path = table_path(snapshot, name)
    parquet, csv = snapshot.root / f"{name}.parquet", snapshot.root / f"{name}.csv"
    expected = snapshot.holdings.tables[name].file.digest
    # The Parquet copy is written last: if it is right, so is a CSV that is no younger.
    present = csv.is_file() and parquet.is_file()
    if (
        present
        and csv.stat().st_mtime <= parquet.stat().st_mtime
        and digest_of_file(parquet) == expected
    ):
        return
    write_csv(csv, read_parquet(path), snapshot.schema.synthetic)
    publish_copy(path, parquet)
