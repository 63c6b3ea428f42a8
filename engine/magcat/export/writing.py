"""Rows into a file of the format that its name gives."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from magcat.errors import MagcatError, suggest
from magcat.export import cdf
from magcat.export.about import About
from magcat.export.columns import time_columns
from magcat.export.votable import write_votable
from magcat.files import Location, is_within, scratch_folder
from magcat.runtime.ledger import Ledger
from magcat.store import Batch, Schema, Snapshot
from magcat.store.tabular import write_csv, write_parquet

PARQUET, CSV, VOTABLE, CDF = "Parquet", "CSV", "VOTable", "CDF"
_FORMATS = {".parquet": PARQUET, ".csv": CSV, ".xml": VOTABLE, ".vot": VOTABLE, ".cdf": CDF}


@dataclass(frozen=True)
class Exported:
    file: Location
    """As it was asked for."""
    title: str
    rows: int
    files: list[Location]
    """All that were written: for CDF one a day, and with CSV its provenance."""
    removed: Sequence[Location] = ()
    """Days of an earlier CDF export under this name, for which this one has no rows."""

    def __str__(self) -> str:
        gone = f"\n  deleted the other days of an earlier export: {len(self.removed):,}"
        return self._written + gone * bool(self.removed)

    @property
    def _written(self) -> str:
        held = f"{self.title}, {self.rows:,} rows"
        if not self.files:
            return f"{self.file}: {held}, and so no file"
        if len(self.files) == 1:
            return f"{self.files[0]}: {held}"
        if self.files[0] == self.file:
            return f"{self.file}: {held}; provenance and credit in {self.files[1].name}"
        return f"{self.files[0]} to {self.files[-1].name}: {held} in {len(self.files):,} files"


def format_of(to: Location, stores: Iterable[Snapshot] = ()) -> str:
    """Refuses a path that cannot take an export of these stores."""
    ending = to.suffix.lower()
    if ending not in _FORMATS:
        nearest = suggest(ending, _FORMATS)
        hint = f"; {nearest}" * nearest.endswith("?")
        raise MagcatError(f"{to}: the name must end in .parquet, .csv, .xml or .cdf{hint}")
    if _FORMATS[ending] == CDF and not to.name.isascii():
        raise MagcatError(f"{to}: the name of an ISTP file must be ASCII")
    if any(is_within(to.resolve(), store.root) for store in stores):
        raise MagcatError(f"{to}: lies inside the store; choose a path outside it")
    return _FORMATS[ending]


def export_table(table: pa.Table, to: Location, about: About) -> Exported:
    """Write a table that has the times `start` and `stop`, or `time`, and numbers and text."""
    if format_of(to) == CDF:
        table = table.sort_by(time_columns(table)[0])
    return export_pieces([table], to, about)


def export_pieces(pieces: Iterable[pa.Table], to: Location, about: About) -> Exported:
    """Stream at least one piece of a table, in time order."""
    writers = {PARQUET: _parquet, CSV: _csv, VOTABLE: write_votable, CDF: cdf.write_rows}
    return _export(partial(writers[format_of(to)], pieces=pieces, about=about), to, about)


def export_arrays(batches: Iterable[Batch], schema: Schema, to: Location, about: About) -> Exported:
    """Stream a store's records to CDF, the one format in which they need not be flat."""
    return _export(lambda path: cdf.write_records(path, batches, schema, about), to, about)


def _export(write: Callable[[Path], int], to: Location, about: About) -> Exported:
    """All is written before any is published, so that a failure leaves the earlier export."""
    ledger, kind, scratch = Ledger.of(to), format_of(to), scratch_folder(to)
    earlier = cdf.held_files(to) if kind == CDF else [to]
    ledger.require(earlier)
    scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".magcat-", dir=scratch) as folder:
        rows = write(Path(folder, to.name))
        drafts = sorted(Path(folder).iterdir())
        files = [to.with_name(draft.name) for draft in drafts]
        removed = sorted({*earlier} - {*files}, key=str)
        cdf.refuse_other_days(removed, about.times)
        ledger.publish(drafts, never_mixed=kind == CDF)
    return Exported(to, about.title, rows, files, removed)


def _parquet(path: Path, pieces: Iterable[pa.Table], about: About) -> int:
    return write_parquet(path, pieces, about.attrs())


def _csv(path: Path, pieces: Iterable[pa.Table], about: About) -> int:
    # Comments would break every reader that is not told of them, so a second file has these.
    path.with_name(f"{path.name}.json").write_text(json.dumps(about.attrs(), indent=2) + "\n")
    return write_csv(path, pieces, about.synthetic)
