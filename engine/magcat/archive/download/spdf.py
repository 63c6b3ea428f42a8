"""NASA's Space Physics Data Facility: folders of files on a web server."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from posixpath import basename, dirname

from magcat.archive.description import Product
from magcat.archive.download.archives import Answer, Archive
from magcat.archive.download.checking import check_download
from magcat.archive.download.connection import Connection, GlitchError, NotFoundError
from magcat.archive.download.periods import period_at
from magcat.archive.identity import parse_name, version_of
from magcat.errors import MagcatError
from magcat.times import SECOND, Range, to_ns

_MOST_FAULTS = 3  # among the files of one period
_FIELDS = {
    "%Y": r"(?P<year>\d{4})",
    "%m": r"(?P<month>\d\d)",
    "%d": r"(?P<day>\d\d)",
    r"\*": r"[\d._]+",
}
_LINK = re.compile(r"""href\s*=\s*["']?(?:[^"'\s>?]*/)?(\w[\w.-]*)/?["'\s>]""", re.I | re.A)
_INDEX = re.compile("Index of|Parent Directory", re.IGNORECASE)


class SpdfArchive(Archive):
    def __init__(self, product: Product, spacecraft: str, connection: Connection) -> None:
        super().__init__(product, spacecraft, connection)
        paths = [product.spell(path, spacecraft.lower()) for path in self.download.paths]
        self._patterns = {path: _pattern(basename(path)) for path in paths}
        self._listings: dict[str, list[str]] = {}
        self._by_period = cache(self._sorted_out)
        self._lock = threading.RLock()

    def times_of(self, name: str) -> Range | None:
        for path, pattern in self._patterns.items():
            if (start := _start(pattern, name.removesuffix(".gz"))) is not None:
                is_one_of_many = "*" in path.replace("_v*", "")
                return (start, start + 1) if is_one_of_many else self._period(start)
        return None

    def fetch(
        self, period: Range, drafts: Path, has: Callable[[str], bool], keep: Callable[[Path], None]
    ) -> Answer:
        folder, names = self._newest(period)
        faults: list[str] = []
        # A file without a version is revised in place, so its name proves nothing.
        for name in (name for name in names if not (parse_name(name).version and has(name))):
            try:
                self._connection.persist(partial(self._attempt, folder, drafts / name))
                keep(drafts / name)
            except MagcatError as error:
                faults.append(str(error))
            if len(faults) == _MOST_FAULTS:
                break
        if faults:
            raise MagcatError("; ".join(faults))
        return Answer(names, not names)

    def _attempt(self, folder: str, draft: Path) -> None:
        self._connection.save(f"{folder}/{draft.name}", draft)
        check_download(draft, self.product)

    def _newest(self, period: Range) -> tuple[str, list[str]]:
        """The period's files at their highest versions, from the first path that has any."""
        for path in self._patterns:
            folder = datetime.fromtimestamp(period[0] // SECOND, UTC).strftime(dirname(path))
            if own := self._by_period(path, folder).get(period):
                return folder, sorted({parse_name(name).series: name for name in own}.values())
        return "", []

    def _sorted_out(self, path: str, folder: str) -> dict[Range, list[str]]:
        """The files of each period, with the highest versions last."""
        listed = self._listing(folder, dirname(path.partition("%")[0]))
        found: dict[Range, list[str]] = {}
        for name in sorted(listed, key=partial(version_of, {})):
            if (start := _start(self._patterns[path], name)) is not None:
                found.setdefault(self._period(start), []).append(name)
        if not found and any(name.endswith(Path(path).suffix) for name in listed):
            raise MagcatError(f"no file in {folder} is named like {basename(path)}")
        return found

    def _listing(self, folder: str, root: str) -> list[str]:
        """A folder counts as absent only if the one above agrees. `root` must have dates."""
        with self._lock:
            if folder not in self._listings:
                try:
                    names = self._connection.persist(partial(self._links, folder))
                except NotFoundError:
                    if folder == root or basename(folder) in self._listing(dirname(folder), root):
                        raise
                    names = []
                if folder == root and not any(re.search(r"\d{4}", name) for name in names):
                    raise MagcatError(f"{self.address}/{root}/ lists no file or year")
                self._listings[folder] = names
            return self._listings[folder]

    def _links(self, folder: str) -> list[str]:
        page = self._connection.text(f"{folder}/")
        names = _LINK.findall(page)
        if not _INDEX.search(page) and not any(map(self.times_of, names)):
            raise GlitchError(f"{self.address}/{folder}/ is not a list of files")
        return names

    def _period(self, time: int) -> Range:
        return period_at(time, self.download.every)


def _pattern(name: str) -> re.Pattern[str]:
    text = re.escape(name)
    for field, meaning in _FIELDS.items():
        text = text.replace(field, meaning)
    return re.compile(text, re.IGNORECASE | re.ASCII)


def _start(pattern: re.Pattern[str], name: str) -> int | None:
    if found := pattern.fullmatch(name):
        with suppress(MagcatError):
            return to_ns(
                "{year}-{month}-{day}".format(**{"month": 1, "day": 1} | found.groupdict())
            )
    return None
