"""What a fetch did, or in a dry run would do."""

from dataclasses import dataclass
from pathlib import Path

from magcat.archive.download.feeding import Feeder
from magcat.archive.download.folder import Folder
from magcat.archive.download.periods import in_words, period_name
from magcat.archive.download.request import Request
from magcat.archive.download.transfer import Order, Transfer
from magcat.archive.intake.outcome import Ingested
from magcat.files import Location
from magcat.runtime.sizing import Planned
from magcat.times import iso, union


@dataclass(frozen=True)
class Fetched:
    folder: Path
    title: str
    downloaded: list[str]
    size: int
    """Bytes in the files that were downloaded."""
    held: dict[str, list[str]]
    """By dataset, the days, months or years that needed no request."""
    no_data: dict[str, list[str]]
    """By dataset, those for which the archive has nothing."""
    dropped: int
    """Downloads that were deleted once the store had them."""
    set_aside: list[str]
    """The new names of the user's files in whose place a download came."""
    ingested: Ingested | None
    failed: dict[str, str]

    def __str__(self) -> str:
        dropped = f", {self.dropped:,} dropped after ingest" * bool(self.dropped)
        unread = self.ingested.failed if self.ingested else {}
        return "\n".join(
            [
                f"{self.folder}: {self.title}, {len(self.downloaded):,} files downloaded "
                f"({self.size / 1e6:,.1f} MB){dropped}",
                *(f"  had already: {name}: {in_words(own)}" for name, own in self.held.items()),
                *(f"  no data: {name}: {in_words(own)}" for name, own in self.no_data.items()),
                *(f"  replaced your file, which is kept as {name}" for name in self.set_aside),
                *(f"  failed: {n}: {cause}" for n, cause in self.failed.items() if n not in unread),
                *([str(self.ingested)] if self.ingested else []),
            ]
        )


def outcome(
    request: Request,
    folders: list[Folder],
    orders: list[Order],
    missing: list[Order],
    transfer: Transfer,
    feeder: Feeder | None,
) -> Fetched:
    held: dict[str, list[str]] = {}
    no_data: dict[str, list[str]] = {}
    asked = set(missing)
    for order in orders:
        name = period_name(order.period)
        note = order.dataset.folder.notes.get(name)
        if note and note.is_empty and str(order) not in transfer.failed:
            no_data.setdefault(order.dataset.archive.dataset, []).append(name)
        elif order not in asked:
            held.setdefault(order.dataset.archive.dataset, []).append(name)
    arrived = dict(each for folder in folders for each in folder.arrived)
    ingested = feeder.ingested if feeder else None
    return Fetched(
        folder=request.folder,
        title=request.title,
        downloaded=sorted(path.name for path in arrived),
        size=sum(arrived.values()),
        held=held,
        no_data=no_data,
        dropped=feeder.dropped if feeder else 0,
        set_aside=sorted(*folder.set_aside for folder in folders),
        ingested=ingested,
        failed=dict(sorted(transfer.failed.items())) | (ingested.failed if ingested else {}),
    )


class PlannedFetch(Planned):
    """No archive is asked, so no size is known."""

    def __str__(self) -> str:
        lines = super().__str__().split("\n")
        return "\n".join([lines[0], *(line for line in lines if line.startswith("  to do"))])


def planned(output: Location, orders: list[Order], missing: list[Order], unread: int) -> Planned:
    return PlannedFetch(
        output=output,
        unit="downloads or files on disk" if unread else "downloads",
        to_do=len(missing) + unread,
        to_skip=len(orders) - len(missing),
        tasks=0,
        read_bytes=0,
        core_seconds=0,
        times=[(iso(start), iso(stop)) for start, stop in union(each.period for each in missing)],
    )
