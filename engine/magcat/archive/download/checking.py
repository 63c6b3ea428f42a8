"""Whether a download is whole, and is the data that was asked for."""

from collections import deque
from pathlib import Path

from magcat.archive.description import Product
from magcat.archive.download.connection import GlitchError
from magcat.archive.formats.cdf_layout import Layout
from magcat.archive.formats.cef import Cef
from magcat.archive.formats.containers import Entry, entries, explained
from magcat.archive.formats.table import Table
from magcat.archive.recognition import recognise
from magcat.errors import MagcatError


def check_download(path: Path, product: Product) -> bool:
    """False if it is sound but has no records. Whether its variables fit is for ingest to say."""
    try:
        with explained():
            return all([_check(entry, product) for entry in entries(path)])  # noqa: C419
    except MagcatError as error:
        raise GlitchError(f"{path.name} came unfit: {error}") from error


def looks_whole(path: Path) -> bool:
    """A glance at a file that another program may have left unfinished."""
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".cdf":
                Layout(file).check_length()
                return True
            return file.read(64).lstrip()[:1] not in (b"", b"<")
    except MagcatError, OSError:
        return False


def _check(entry: Entry, product: Product) -> bool:
    kind = entry.format()
    if kind == "cdf" or entry.name.lower().endswith(".cdf"):
        _check_cdf(entry)
        return True
    opened = Cef(entry.stream, entry.includes) if kind == "cef" else Table(entry.stream)
    if not (holding := recognise(entry, opened, [product])).product:
        raise MagcatError(f"it holds {holding.dataset}")
    if isinstance(opened, Table):
        return sum(map(len, opened.rows())) > 0
    times = [name for name, found in opened.variables.items() if found.kind == "time"][:1]
    return sum(len(each) for rows in opened.records(times, 0) for each in rows.values()) > 0


def _check_cdf(entry: Entry) -> None:
    """By its layout alone: a bad file can crash the CDF library, and this process with it."""
    if not entry.on_disk:
        deque(iter(lambda: entry.stream.read(2**20), b""), 0)  # gzip compares its checksum
        return
    with entry.on_disk.open("rb") as file:
        layout = Layout(file)
        layout.check_length()
        if layout.is_compressed:
            deque(layout.inflated(), 0)
        else:
            layout.check_links()
            layout.check_md5()
