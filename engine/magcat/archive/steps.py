"""The steps that bring archive files into stores."""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from magcat.archive.images.camera import filter_name
from magcat.archive.intake.choosing import choose
from magcat.archive.intake.companions import into_companions, unfinished, with_companions
from magcat.archive.intake.finding import Ledger, find_files
from magcat.archive.intake.outcome import Ingested
from magcat.archive.intake.sharing import share_out
from magcat.archive.intake.taking import plan, take_in
from magcat.archive.intake.target import target_of
from magcat.archive.products import shipped_products
from magcat.errors import MagcatError
from magcat.files import Location, locate
from magcat.runtime import PARTITIONED, step, step_with
from magcat.runtime.options import request
from magcat.runtime.sizing import approve
from magcat.store.state import State
from magcat.store.store import Store


def _as_path_if_toml(product: str | Location | None) -> str | Location | None:
    """A recipe then finds the description beside itself."""
    return locate(str(product)) if str(product).lower().endswith(".toml") else product


ProductName = Annotated[str | Location | None, AfterValidator(_as_path_if_toml)]
Filter = Annotated[str | None, BeforeValidator(lambda typed: typed and filter_name(typed))]


@step_with(*PARTITIONED)
def ingest(
    paths: Annotated[list[Location], Field(min_length=1)],
    *,
    to: Location,
    product: ProductName = None,
    spacecraft: str | None = None,
    max_merit: Annotated[float, Field(ge=0)] | None = None,
    min_sectors: Annotated[int, Field(ge=0, le=24)] | None = None,
    pole_inside: bool | None = None,
    filter: Filter = None,
) -> Ingested:
    """Add archive files to a store.

    A file that cannot be read adds nothing and is tried again next time; the others go in.

    Parameters
    ----------
    paths
        Files, folders, globs and .tgz deliveries.
    to
        The store, which is made if need be.
    product
        Take only this product: a name from `magcat products`, or a description's TOML file.
    spacecraft
        Take only this spacecraft, such as C4 or MMS1.
    max_merit
        For boundary circles: the worst figure of merit to keep (5 unless set).
    min_sectors
        For boundary circles: the fewest sectors that a fit must have seen (12 unless set).
    pole_inside
        For boundary circles: keep only those around the pole (true unless set).
    filter
        For Polar UVI: keep the frames of lbhl (unless set), lbhs, 1304, 1356 or solr.
    """
    store = Store.existing(to)
    state = store.state if store else State()
    given = {"max_merit": max_merit, "min_sectors": min_sectors, "pole_inside": pole_inside}
    target = target_of(to, state, product, spacecraft, given | {"filter": filter})

    ledger = Ledger(state)
    files, skipped = find_files(paths, ledger.ingested, to.resolve())
    files, others = share_out(files, list(target.products.values()), request().part)
    again = unfinished(to, files)
    new = [file for file in files if file in again or not ledger.has(file)]
    request().show_to_workers([file.path for file in new])

    choice = choose(new, target)
    skipped |= choice.skipped
    has_work = choice.wanted or choice.failed
    # One part of a run may find that all the work is the others'.
    if not (has_work or target.stored or (others and (not files or choose(others, target).stream))):
        causes = "; ".join(sorted(set(skipped.values())))
        raise MagcatError(f"{', '.join(map(str, paths))}: nothing to ingest ({causes})")
    reader = target.reader(choice.stream.product) if choice.stream else None
    approve(plan(to, ledger, reader, choice, len(files)))

    if store or choice.wanted:
        store = store or Store.create(to, "ingest")
        guests = into_companions(target, choice)
        outcome = take_in(to, store, ledger, reader, choice)
        outcome = with_companions(outcome, guests, reader or target.stored_product)
    else:
        outcome = Ingested(to, failed=choice.causes)
    return replace(outcome, unchanged=len(files) - len(new), skipped=skipped)


@dataclass(frozen=True)
class Products:
    descriptions: dict[str, str]

    def __str__(self) -> str:
        width = max(map(len, self.descriptions))
        return "\n".join(f"{name:{width}}  {text}" for name, text in self.descriptions.items())


@step
def products() -> Products:
    """List the products that ingest recognises."""
    return Products({product.name: product.description for product in shipped_products()})
