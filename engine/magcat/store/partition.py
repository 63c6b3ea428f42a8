"""A partition: an immutable Zarr group, written in one pass and read by chunk."""

import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from uuid import uuid4

import numpy as np
import xxhash

from magcat.digests import digest_of
from magcat.errors import DamagedError
from magcat.files import Location, draft_folder, keep_folder, overlapped, remove
from magcat.store.entries import Partition
from magcat.store.schema import Batch, Schema
from magcat.store.shard import ShardReader, ShardWriter
from magcat.store.zarr_metadata import metadata_files, metadata_names, shard_key
from magcat.times import iso


def cut(batch: Batch, rows: slice | np.ndarray) -> Batch:
    return {name: values[rows] for name, values in batch.items()}


class ValueDigest:
    """The digest of a series of records, however it is cut into batches."""

    def __init__(self, schema: Schema) -> None:
        self._digests = {name: xxhash.xxh3_128() for name in ["time", *schema.visible]}

    def update(self, batch: Batch) -> None:
        for name in self._digests.keys() & batch.keys():
            self._digests[name].update(np.ascontiguousarray(batch[name]).data)

    def result(self) -> str:
        return digest_of({name: digest.hexdigest() for name, digest in self._digests.items()})


class PartitionWriter:
    """Takes batches in time order. Nobody sees the result until a commit names it."""

    def __init__(self, root: Location, schema: Schema, span: int) -> None:
        self.schema, self.span = schema, span
        self.name = f"{iso(span).replace('-', '').replace(':', '')}-{uuid4().hex[:12]}.zarr"
        self.rows, self.first, self.last = 0, span, span - 1
        self._reach = span if schema.has_intervals else None
        self._folder = root / "data" / self.name
        self._began = time.time()
        self._chunk_rows = schema.chunk_rows
        self._digest = ValueDigest(schema)
        self._shards: dict[str, ShardWriter] = {}
        self._held: Batch = {}

    @cached_property
    def _draft(self) -> Path:
        return draft_folder(self._folder)

    def append(self, batch: Batch) -> None:
        times = batch["time"]
        if not len(times):
            return
        batch = self._checked(batch)
        self._digest.update(batch)
        if not self.rows:
            self.first = int(times[0])
            self._held = {name: self.schema.empty(name, self._chunk_rows) for name in batch}
            self._shards = {
                name: ShardWriter(self._draft / shard_key(name, len(variable.dims)))
                for name, variable in self.schema.columns.items()
            }
        self.last = int(times[-1])
        if self._reach is not None:
            self._reach = max(self._reach, int(batch["stop"].max()))
        done = 0
        while done < len(times):
            held = self.rows % self._chunk_rows
            count = min(self._chunk_rows - held, len(times) - done)
            piece = cut(batch, slice(done, done + count))
            if count == self._chunk_rows:
                self._write_chunk(piece)
            else:
                for name, values in piece.items():
                    self._held[name][held : held + count] = values
                if held + count == self._chunk_rows:
                    self._write_chunk(self._held)
            done += count
            self.rows += count

    def finish(self) -> Partition:
        chunk_rows = min(self._chunk_rows, self.rows)
        if held := self.rows % self._chunk_rows:
            for name, values in self._held.items():
                values[held:chunk_rows] = self.schema.columns[name].fill
            self._write_chunk(cut(self._held, slice(chunk_rows)))
        self._held = {}
        sizes = {name: shard.finish() for name, shard in self._shards.items()}
        metadata = metadata_files(self.schema, self.rows, chunk_rows) if self.rows else {}
        for name, content in metadata.items():
            (self._draft / name).parent.mkdir(parents=True, exist_ok=True)
            (self._draft / name).write_bytes(content)
        if self.rows:
            keep_folder(self._draft, self._folder)
        return Partition(
            name=self.name,
            span=self.span,
            rows=self.rows,
            first=self.first,
            last=self.last,
            reach=self._reach,
            chunk_rows=chunk_rows,
            sizes=sizes,
            digest=self._digest.result(),
            metadata_digest=_digest_of_files(metadata),
            written=self._began,
        )

    def abandon(self) -> None:
        """What an upload that broke off has put is left to `clean`."""
        if self._held or self._shards:
            remove(self._draft)

    def _checked(self, batch: Batch) -> Batch:
        times = batch["time"]
        in_order = times[0] > self.last and (times[1:] > times[:-1]).all()
        if not in_order or times[-1] >= self.span + self.schema.span:
            raise ValueError(f"times must rise strictly within the span of {self.name}")
        checked = {}
        for name, variable in self.schema.columns.items():
            values = batch[name].astype(variable.dtype, order="C", casting="same_kind", copy=False)
            if values.shape != (len(times), *self.schema.row_shape(name)):
                raise ValueError(f"{name} has the shape {values.shape}, against its schema")
            checked[name] = values
        return checked

    def _write_chunk(self, chunk: Batch) -> None:
        for name, values in chunk.items():
            self._shards[name].append(values)


class PartitionReader:
    def __init__(self, root: Location, schema: Schema, partition: Partition) -> None:
        self.schema, self.partition = schema, partition
        self._folder = root / "data" / partition.name
        self._shards: dict[str, ShardReader] = {}

    def read(self, name: str, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Rows `start` to `stop` of one variable."""
        stop = self.partition.rows if stop is None else stop
        if start >= stop:
            return self.schema.empty(name, 0)
        size = self.partition.chunk_rows
        chunks = range(start // size, -(-stop // size))
        out = self.schema.empty(name, len(chunks) * size)
        for place, chunk in enumerate(chunks):
            self._shard(name).read_into(chunk, out[place * size : (place + 1) * size])
        return out[start - chunks.start * size : stop - chunks.start * size]

    def take(self, name: str, rows: np.ndarray) -> np.ndarray:
        """The given rows, which must be sorted. Only the chunks that hold them are read."""
        out = self.schema.empty(name, len(rows))
        chunks = rows // max(self.partition.chunk_rows, 1)
        edges = [*np.flatnonzero(np.diff(chunks, prepend=-1)).tolist(), len(rows)]
        for low, high in pairwise(edges):
            wanted = rows[low:high]
            values = self.read(name, int(wanted[0]), int(wanted[-1]) + 1)
            np.take(values, wanted - wanted[0], axis=0, out=out[low:high], mode="clip")
        return out

    def batches(self, names: Iterable[str], rows: range | None = None) -> Iterator[Batch]:
        names = list(dict.fromkeys(["time", *names]))
        rows = range(self.partition.rows) if rows is None else rows
        size, start = self.partition.chunk_rows, rows.start
        while start < rows.stop:
            stop = min((start // size + 1) * size, rows.stop)
            yield {name: self.read(name, start, stop) for name in names}
            start = stop

    def runs_between(self, start: int, stop: int) -> list[range]:
        """The rows in a range of times, and the intervals that reach into it from before."""
        if start <= self.partition.first and self.partition.last < stop:
            return [range(self.partition.rows)]
        low, high = np.searchsorted(self.read("time"), [start, stop]).tolist()
        if not self.schema.has_intervals:
            return [range(low, high)]
        is_wanted = np.r_[self.read("stop", 0, low) > start, np.ones(high - low, bool)]
        edges = np.flatnonzero(np.diff(is_wanted, prepend=False, append=False))
        return [range(*run) for run in edges.reshape(-1, 2).tolist()]

    def verify(self) -> None:
        """Read every byte, and raise DamagedError at the first that is not as written."""
        digest = ValueDigest(self.schema)
        for batch in self.batches(self.schema.variables):
            digest.update(batch)
        if digest.result() != self.partition.digest:
            raise DamagedError(f"{self._folder} holds other values than were written")
        names = metadata_names(self.schema)
        try:
            contents = overlapped(self._folder, lambda n: (self._folder / n).read_bytes(), names)
            metadata = dict(zip(names, contents, strict=True))
        except FileNotFoundError as error:
            raise DamagedError(f"{error.filename} is missing") from None
        if _digest_of_files(metadata) != self.partition.metadata_digest:
            raise DamagedError(f"{self._folder} has damaged Zarr metadata")

    def _shard(self, name: str) -> ShardReader:
        if name not in self._shards:
            self._shards[name] = ShardReader(
                self._folder / shard_key(name, len(self.schema.columns[name].dims)),
                self.partition.sizes.get(name, 0),
                -(-self.partition.rows // self.partition.chunk_rows),
            )
        return self._shards[name]


def write_partition(
    root: Location, schema: Schema, span: int, batches: Iterable[Batch]
) -> Partition:
    writer = PartitionWriter(root, schema, span)
    try:
        for batch in batches:
            writer.append(batch)
        return writer.finish()
    except BaseException:
        writer.abandon()
        raise


def discard(root: Location, names: Iterable[str]) -> None:
    """Delete files in `data/` that no reader can be using."""
    for name in names:
        remove(root / "data" / name)


def _digest_of_files(files: dict[str, bytes]) -> str:
    return digest_of({name: xxhash.xxh3_64_hexdigest(data) for name, data in files.items()})
