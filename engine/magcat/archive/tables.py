"""Turn the rows of a text table into a product's batches."""

from collections.abc import Iterator

import numpy as np

from magcat.archive import circles
from magcat.archive.description import Product
from magcat.archive.formats import clocks
from magcat.archive.formats.document import Columns
from magcat.archive.formats.table import Table
from magcat.archive.rescaling import rescaling
from magcat.archive.values import clean, finished
from magcat.store.schema import Batch


def table_batches(table: Table, product: Product, part: str) -> Iterator[Batch]:
    blocks = (table_columns(table, rows, product) for rows in table.rows() if len(rows))
    if product.circles:
        yield from circles.boundaries(blocks, product, part)
        return
    variables = {name: rescaling(name, "", product, name).variable for name in product.variables}
    for columns in blocks:
        batch = {"time": columns["time"]}
        for name, variable in variables.items():
            if name in columns:
                # A spreadsheet that shows fewer decimals saves OMNI's 999.9 as 1000.
                rounded = round(variable.fill) if variable.fill and product.kind == "omni" else None
                batch[name] = clean(name, columns[name], variable, rounded)
        yield from finished(batch, product)


def table_columns(table: Table, rows: np.ndarray, product: Product) -> Columns:
    """The time, and the columns that the product names."""
    columns = {
        name: rows[:, origin.column - 1].copy()
        for name, origin in product.origins.items()
        if origin.column
        and not (
            origin.unless_decimals and table.has_decimals(origin.column, origin.unless_decimals)
        )
    }
    parts = {part: columns[f"time.{part}"] for part in product.time.parts}
    return columns | {"time": clocks.from_parts(parts, product.shift)}
