"""Take the chosen files into one store: stage them on the workers, and publish what comes back."""

from collections import defaultdict
from contextlib import closing
from functools import partial
from operator import itemgetter

from magcat.archive.intake.batching import read_groups
from magcat.archive.intake.choosing import Choice
from magcat.archive.intake.finding import Ledger
from magcat.archive.intake.outcome import Ingested
from magcat.archive.intake.publishing import Publisher
from magcat.archive.intake.reconciling import repair_advice
from magcat.archive.intake.staging import Reading, Staged, stage
from magcat.archive.intake.target import stored_schema
from magcat.archive.products import Product
from magcat.files import Location
from magcat.runtime import Failure
from magcat.runtime.pacing import in_rounds
from magcat.runtime.sizing import Planned
from magcat.store.entries import Source
from magcat.store.state import State
from magcat.store.store import Store

Group = list[tuple[int, Reading]]
"""Files, each with a hint of its first time."""

_LIGHT_BYTES = 64 * 2**20


def plan(
    to: Location, ledger: Ledger, product: Product | None, choice: Choice, files: int
) -> Planned:
    """Which partitions a file touches is not known until it is read."""
    return Planned(
        output=to,
        unit="files",
        to_do=len(choice.wanted),
        to_skip=files - len(choice.wanted) - len(choice.failed),
        tasks=len(_tasks(ledger, product, choice)),
        read_bytes=sum(file.size for file in choice.wanted),
        core_seconds=choice.seconds,
        unreadable=choice.causes,
    )


def take_in(
    to: Location, store: Store, ledger: Ledger, product: Product | None, choice: Choice
) -> Ingested:
    order, publisher = store.state.number + 1, Publisher(store, ledger)
    refused = [file.source("", order, cause) for file, cause in choice.failed.items()]
    publisher.add([Staged(None, [each for each in refused if not ledger.has_failure(each)])])
    outcomes = read_groups(
        partial(stage, store.root, product, stored_schema(to, store.state), order),
        _tasks(ledger, product, choice),
        seconds=choice.seconds,
        label=f"ingest {product.name}" if product else "ingest",
        size=lambda task: sum(reading.file.size for reading in task) / 1e6,
        unit="MB",
    )
    with closing(outcomes):
        for finished in in_rounds(outcomes):
            publisher.add([_staged(task, outcome, order) for task, outcome in finished])
    publisher.finish()
    if store.state.current:  # noted in the log, they are not inflated again
        foreign = [file.source("", order) for file in choice.foreign]
        Publisher(store, ledger).add([Staged(None, foreign)])
    # A companion's file is counted by its own store.
    noted = {str(f.path) for f, each in choice.wanted.items() if any(h.companion for h in each)}
    sources = refused + [
        each for each in publisher.sources if each.member or each.path not in noted
    ]
    return _account(to, store.state, publisher, sources)


def _tasks(ledger: Ledger, product: Product | None, choice: Choice) -> list[list[Reading]]:
    """The files of one time bin go to one task, in time order, so that no merge is needed."""
    groups: dict[object, Group] = defaultdict(list)
    span = product.span_ns if product else 0
    for file, holdings in choice.wanted.items():
        own = [held.member for held in holdings if not held.companion]
        members = tuple(member for member in own if not ledger.has(file, member))
        start = holdings[0].start if holdings else None
        key = start // span if span and start is not None else file
        groups[key].append((start or 0, Reading(file, members)))
    bins = [sorted(group, key=itemgetter(0)) for group in groups.values()]
    if product and product.columns:
        bins = _joined(sorted(bins, key=lambda group: group[0][0]))
    return [[reading for _, reading in group] for group in bins]


def _joined(bins: list[Group]) -> list[Group]:
    """A table of a year straddles bins, and a light one is read sooner than two are merged."""
    joined: list[Group] = []
    for group in bins:
        if not joined or sum(each.file.size for _, each in joined[-1] + group) > _LIGHT_BYTES:
            joined.append([])
        joined[-1] += group
    return joined


def _staged(task: list[Reading], outcome: Staged | Failure, order: int) -> Staged:
    if isinstance(outcome, Failure):
        return Staged(None, [reading.file.source("", order, outcome.cause) for reading in task])
    return outcome


def _account(to: Location, state: State, publisher: Publisher, sources: list[Source]) -> Ingested:
    partitions = state.current.partitions.values() if state.current else ()
    sources = sorted(sources, key=lambda source: source.location)
    deliveries = {source.path for source in sources if source.member}
    read = [s for s in sources if not s.error and (s.member or s.path not in deliveries)]
    failed = {source.location: source.error for source in sources if source.error}
    damaged = [repair_advice(each, state) for each in partitions if each.name in state.damaged]
    return Ingested(
        store=to,
        title=state.current.generation.layout.title if state.current else "no data",
        records=sum(partition.rows for partition in partitions),
        read=len(read),
        partitions=len(publisher.spans),
        empty=[source.location for source in read if not source.records],
        conflicts={state.sources[key].location: n for key, n in publisher.conflicts.items() if n},
        replaced=publisher.replaced,
        failed=failed | ({str(to): "; ".join(damaged)} if damaged else {}),
    )
