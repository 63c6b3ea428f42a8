"""Files that serve another product's records, and go into small stores inside its store.

The host's log notes each of them too, without records, so that it alone knows every file.
"""

from dataclasses import replace

from magcat.archive.intake.choosing import Choice
from magcat.archive.intake.finding import File, Ledger
from magcat.archive.intake.outcome import Ingested
from magcat.archive.intake.taking import take_in
from magcat.archive.intake.target import Target
from magcat.archive.products import Product
from magcat.files import Location
from magcat.store.companions import companion_path, companions
from magcat.store.snapshot import Snapshot
from magcat.store.store import Store
from magcat.times import MINUTE, iso

_NEAR = 15 * MINUTE


def unfinished(root: Location, files: list[File]) -> set[File]:
    """The files that a companion failed to read, or needs again for a repair."""
    ledgers = [Ledger(Store(path).state) for path in companions(root).values()]
    return {file for each in ledgers for file in files if each.has_met(file) and not each.has(file)}


def into_companions(target: Target, choice: Choice) -> list[Ingested]:
    named = {held.companion for each in choice.wanted.values() for held in each if held.companion}
    outcomes = []
    for name in sorted({*named, *companions(target.path)}):
        to = companion_path(target.path, name)
        store = Store.create(to, "ingest")
        ledger = Ledger(store.state)
        wanted = {
            file: own
            for file, holdings in choice.wanted.items()
            if (own := [replace(held, companion="") for held in holdings if held.companion == name])
            and not ledger.has(file)
        }
        outcomes.append(take_in(to, store, ledger, target.products[name], Choice(wanted=wanted)))
    return outcomes


def with_companions(host: Ingested, guests: list[Ingested], product: Product | None) -> Ingested:
    """One account of a run. Only the host's records count as the store's."""
    for guest in guests:
        host = replace(
            host,
            read=host.read + guest.read,
            partitions=host.partitions + guest.partitions,
            empty=host.empty + guest.empty,
            conflicts=host.conflicts | guest.conflicts,
            replaced=host.replaced + guest.replaced,
            failed=host.failed | guest.failed,
        )
    if not (product and product.companions and host.records):
        return host
    return replace(host, lacking=_lacking(Snapshot(Store(host.store)), product.companions))


def _lacking(host: Snapshot, names: tuple[str, ...]) -> dict[str, list[str]]:
    """By companion, the days on which the host has records and it has none."""
    stores = {name: Store(path) for name, path in companions(host.root).items()}
    held = {name: Snapshot(store) for name, store in stores.items() if store.state.current}
    middles = [(partition.first + partition.last) // 2 for partition in host.partitions]
    days = {
        name: [
            iso(time)[:10]
            for time in middles
            if name not in held or not held[name].select(time - _NEAR, time + _NEAR).partitions
        ]
        for name in names
    }
    return {name: own for name, own in days.items() if own}
