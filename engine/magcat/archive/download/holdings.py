"""What is on disk or in the store already, and so need not be asked for."""

import time
from bisect import bisect_right
from pathlib import Path

from magcat.archive.download.archives import Archive
from magcat.archive.download.checking import looks_whole
from magcat.archive.download.folder import Folder
from magcat.archive.download.periods import period_name, periods
from magcat.archive.identity import parse_name
from magcat.store.state import State
from magcat.times import DAY, LATEST, SECOND, Range, meet, overlap, union

SETTLING_DAYS = 180
"""For so long after a period, an archive may still be adding to it."""


class Holdings:
    """Of one dataset, within the days, months or years that are wanted."""

    def __init__(
        self,
        archive: Archive,
        folder: Folder,
        wanted: Range,
        on_disk: list[tuple[str, Path]],
        stored: State,
    ) -> None:
        """`on_disk` has each data file's name, with its path or that of the tar that holds it."""
        self._notes, self._wanted, self._address = folder.notes, wanted, archive.address
        touched = periods(wanted, archive.download.every)
        whole = touched[0][0], touched[-1][1]
        own = [
            (name, path)
            for name, path in on_disk
            if (times := archive.times_of(name)) and meet(times, whole) and looks_whole(path)
        ]
        self.paths = {path for _, path in own}
        partitions = stored.current.partitions.values() if stored.current else ()
        lost = {key for each in partitions if each.name in stored.damaged for key in each.sources}
        # A file that was read twice stands in the log twice, and its first entry names the rows.
        lost_names = {stored.sources[key].name for key in lost}
        sources = [s for s in stored.sources.values() if not (s.error or s.name in lost_names)]
        saved = [(name, path.stat().st_mtime_ns) for name, path in own]
        saved += [(source.name, source.signature[1]) for source in sources]
        self._names = {_identity(name) for name, _ in saved}
        margin = archive.product.cadence_ns // 2  # a record is stamped at its centre
        covered = [
            ((start - margin, stop + margin), source.signature[1])
            for source in sources
            for start, stop in source.covers
        ]
        covered += [(times, when) for name, when in saved if (times := archive.times_of(name))]
        # A file that seems older than its data has lost its date.
        self._times = union(
            times for times, when in covered if when < times[0] or not _may_have_grown(times, when)
        )

    def has(self, name: str) -> bool:
        return _identity(name) in self._names

    def lacks(self, period: Range) -> bool:
        if note := self._notes.get(period_name(period)):
            if _may_have_grown(period, note.time * SECOND):
                return True
            # What a mirror lacks, the archive may have.
            if note.address == self._address and all(map(self.has, note.files)):
                return False
        start, stop = overlap(period, self._wanted)
        place = bisect_right(self._times, (start, LATEST))
        return not (place and self._times[place - 1][1] >= stop)


def _may_have_grown(times: Range, saved: float) -> bool:
    return saved < min(times[1] + SETTLING_DAYS * DAY, time.time_ns() - DAY)


def _identity(name: str) -> tuple[str, str]:
    return parse_name(name.lower())[:2]
