"""Tell which product a file holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from magcat.archive import identity, omniweb
from magcat.archive.circles import PARTS
from magcat.archive.description import Product
from magcat.archive.formats.boundary_list import NEEDED
from magcat.archive.formats.cdf_layout import Layout
from magcat.archive.formats.containers import Entry
from magcat.archive.formats.document import Document
from magcat.archive.formats.table import Table
from magcat.archive.tables import table_columns
from magcat.errors import MagcatError
from magcat.times import HOUR


@dataclass(frozen=True)
class Holding:
    """One data file: a file on its own, or a member of a tar."""

    member: str
    """Empty outside a tar."""
    dataset: str
    """The file's own id of what it holds."""
    product: str | None
    """None for a dataset that no description covers."""
    spacecraft: str
    synthetic: bool
    start: int | None
    """A hint of its first time."""
    fault: str = ""
    """Why a member of a tar could not be told."""
    companion: str = ""
    """Its own product, if it goes into a store of `product` only to serve that."""


def recognise(entry: Entry, opened: Document | Table, products: Sequence[Product]) -> Holding:
    if isinstance(opened, Table):
        return _recognise_table(entry, opened, products)
    metadata = opened.metadata
    name = identity.original_name(metadata, entry.name)
    dataset = identity.dataset_of(metadata) or name.dataset
    if not dataset:
        raise MagcatError("it has no DATASET_ID or Logical_source to say what it holds")
    start = (identity.declared_span(metadata) or (name.start,))[0]
    return holding_of(entry.member, dataset, products, "SYNTHETIC" in metadata, start)


def holding_of(
    member: str,
    dataset: str,
    products: Sequence[Product],
    synthetic: bool = False,
    start: int | None = None,
) -> Holding:
    for product in products:
        if (spacecraft := product.spacecraft_of(dataset)) is not None:
            return Holding(member, dataset, product.name, spacecraft, synthetic, start)
    return Holding(member, dataset, None, "", synthetic, start)


def _recognise_table(entry: Entry, table: Table, products: Sequence[Product]) -> Holding:
    """By its number of columns, and for circles by the title in the heading."""
    heading = " ".join(table.heading)
    synthetic = bool(re.search(r"\bSYNTHETIC\b", heading))
    if omniweb.is_listing(entry, table, products):
        product = omniweb.listed_product(entry, table, products)
        return _table_holding(entry, table, product, product.datasets[0], synthetic)
    words = re.findall(r"\w+", heading.lower())
    for product in products:
        titles = [getattr(product.circles, part) for part in PARTS] if product.circles else []
        titled = [title for title in titles if title.lower() in words]
        if len(titled) > 1:
            raise MagcatError(f"its heading names both {' and '.join(titled)}")
        if titled and table.columns not in (0, *product.columns):
            raise MagcatError(
                f"its first row has {table.columns} columns, not {product.columns[0]}"
            )
        if titled or (table.columns in product.columns and not titles):
            _refuse_averages(table, product)
            return _table_holding(entry, table, product, (titled or product.datasets)[0], synthetic)
    if entry.name.lower().endswith(".csv") and not table.columns:
        raise MagcatError(
            f"it is neither a table of numbers nor a list of boundaries, with {NEEDED}"
        )
    if not table.columns:
        raise MagcatError("it is neither a CDF, a CEF nor a table of numbers")
    if title := re.search(r"\b\w+_circle\b", heading):
        return Holding(entry.member, title[0], None, "", synthetic, None)
    if any(product.circles and table.columns in product.columns for product in products):
        raise MagcatError(
            "it may hold circles, but lacks the title line, such as '# OCB_circle', that says which"
        )
    known = [
        f"{product.name} has {' or '.join(map(str, product.columns))}"
        for product in products
        if product.columns
    ]
    expected = f" ({', '.join(known)})" if known else ""
    raise MagcatError(f"no product fits a table of {table.columns} columns{expected}")


def _refuse_averages(table: Table, product: Product) -> None:
    """NASA's daily and 27-day averages have the columns of the hourly files, with hour 0."""
    column = product.time.hour and product.time.hour.column
    if product.kind == "omni" and product.cadence_ns == HOUR and column:
        rows = table.first_rows()
        if not rows[:, column - 1].any() and len(np.unique(rows[:, :column], axis=0)) > 2:
            raise MagcatError("its rows are days apart: it holds averages, not hourly OMNI")


def _table_holding(
    entry: Entry, table: Table, product: Product, dataset: str, synthetic: bool
) -> Holding:
    start = None
    if table.columns:
        start = int(table_columns(table, table.first_row(), product)["time"][0])
    return Holding(entry.member, dataset, product.name, "", synthetic, start)


def recognise_by_name(entry: Entry, products: Sequence[Product]) -> Holding | None:
    """Spare the survey from inflating or downloading a whole CDF named as by its archive."""
    name = identity.parse_name(entry.name)
    if entry.member or not name.dataset or entry.format() != "cdf":
        return None
    head = entry.head
    if entry.plain:
        with entry.plain.open("rb") as file:
            layout = Layout(file)
            layout.check_length()
            if layout.is_compressed:
                head = b"".join(islice(layout.inflated(), 2))
            elif entry.on_disk:
                return None
    # Writers put the global attributes first. Each name is padded with zeros.
    holding = holding_of("", name.dataset, products, b"SYNTHETIC\0\0\0\0" in head, name.start)
    return holding if holding.product else None
