"""From one file to batches: `survey` tells what it holds, and `read` reads each entry."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from magcat.archive import identity, omniweb
from magcat.archive.circles import PARTS
from magcat.archive.conversion import Conversion
from magcat.archive.description import Product
from magcat.archive.formats.boundary_list import BoundaryList, is_boundary_list
from magcat.archive.formats.cef import Cef
from magcat.archive.formats.containers import Entry, entries, explained
from magcat.archive.formats.document import Document
from magcat.archive.formats.table import Table
from magcat.archive.images.frames import read_frames
from magcat.archive.recognition import Holding, recognise, recognise_by_name
from magcat.archive.schemas import schema_of
from magcat.archive.tables import table_batches
from magcat.errors import MagcatError
from magcat.files import Location
from magcat.store.schema import Batch, Schema
lazy from magcat.archive.formats.cdf import open_cdf
lazy from magcat.archive.formats.idl import SaveFile


@dataclass(frozen=True)
class Contents:
    """One data file, open."""

    schema: Schema
    version: tuple[int, ...]
    """Empty if the product or the file has none."""
    series: str
    """What all versions of this file share: its name less version and endings."""
    declared: tuple[int, int] | None
    """The half-open time span that the file claims."""
    part: str
    """For companion files, the `Variable.part` that this one gives."""
    batches: Iterator[Batch]


def survey(path: Location, products: Sequence[Product]) -> list[Holding]:
    """What a file holds, from headers alone. The first product that fits is taken."""
    holdings = []
    for entry in entries(path):
        try:
            holdings.append(_holding(entry, products))
        except MagcatError as error:
            if not entry.member:
                raise
            holdings.append(Holding(entry.member, "", None, "", False, None, fault=str(error)))
    return holdings


def _holding(entry: Entry, products: Sequence[Product]) -> Holding:
    with explained(entry.member):
        if holding := recognise_by_name(entry, products):
            return holding
        with _open(entry) as opened:
            return recognise(entry, opened, products)


@contextmanager
def read(entry: Entry, product: Product) -> Iterator[Contents]:
    """Damage may show only at the end of the batches, or at the end of their tar."""
    with ExitStack() as stack:
        with explained(entry.member):  # not around the caller, whose errors are not the file's
            contents = _contents(entry, stack.enter_context(_open(entry)), product)
        yield contents


@contextmanager
def _open(entry: Entry) -> Iterator[Document | Table]:
    match entry.format():
        case "cdf":
            with open_cdf(entry) as cdf:
                yield cdf
        case "idl":
            yield SaveFile(entry.stream, entry.on_disk)
        case "cef":
            yield Cef(entry.stream, entry.includes)
        case _ if is_boundary_list(entry.head):
            yield BoundaryList(entry.stream)
        case _:
            yield Table(entry.stream)


def _contents(entry: Entry, opened: Document | Table, product: Product) -> Contents:
    holding = recognise(entry, opened, [product])
    if not holding.product:
        raise MagcatError(f"it holds {holding.dataset}, not {product.name}")
    if isinstance(opened, Table) and omniweb.is_listing(entry, opened, [product]):
        product = omniweb.listed_product(entry, opened, [product])
    part, metadata = "", {}
    schema = schema_of(product, holding.spacecraft, holding.synthetic)
    if isinstance(opened, Table):
        if product.circles:
            part = next(part for part in PARTS if getattr(product.circles, part) == holding.dataset)
        batches = table_batches(opened, product, part)
    else:
        metadata = opened.metadata
        if product.camera:
            schema, batches = read_frames(opened, product, schema)
        else:
            batches = Conversion(opened, product, holding.spacecraft).batches()
    version = identity.version_of(metadata, entry.name) if product.versions else ()
    return Contents(
        schema=schema,
        version=product.precedence(holding.dataset) + version,
        series=identity.original_name(metadata, entry.name).series,
        declared=identity.declared_span(metadata),
        part=part,
        batches=_explaining(batches, entry.member),
    )


def _explaining(batches: Iterator[Batch], member: str) -> Iterator[Batch]:
    with explained(member):
        yield from batches
