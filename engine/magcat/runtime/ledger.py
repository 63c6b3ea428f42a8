"""Files for users, which replace only what an earlier run wrote and nobody has changed since."""

import shutil
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from magcat.digests import digest_of_file
from magcat.errors import MagcatError
from magcat.files import Location, publish_bytes, publishing, remove

_AT_ONCE = 8


class Ledger:
    """A hidden file that lists the digests of the files that runs wrote beside it."""

    def __init__(self, path: Location) -> None:
        self._path = path
        self._listed = path.read_bytes().splitlines() if path.is_file() else []
        self._claimed: dict[Location, bytes] = {}

    @classmethod
    def of(cls, output: Location) -> Ledger:
        return cls(output.with_name(f".{output.name}.magcat"))

    def claim(self, file: Location) -> bool:
        """Take a file to be replaced or deleted, if it is as a run left it."""
        if file not in self._claimed and file.is_file() and (entry := _entry(file)) in self._listed:
            self._claimed[file] = entry
        return file in self._claimed

    def require(self, files: Iterable[Location]) -> None:
        """Each must be absent, empty or as a run left it."""
        for file in files:
            if file.is_file() and not file.stat().st_size:
                self._claimed[file] = _entry(file)
            elif file.exists() and not self.claim(file):
                raise MagcatError(
                    f"{file}: holds something else, has changed since magcat wrote it, or "
                    "belongs to an export of another name; "
                    "move or delete it, or choose another path"
                )

    def publish(self, drafts: Iterable[Path], *, never_mixed: bool = False) -> None:
        """Move the drafts beside the ledger, and delete the other files that were claimed.

        With `never_mixed`, all those are deleted first, so that no crash leaves some of each.
        """
        new = {self._path.with_name(draft.name): draft for draft in drafts}
        self.require(new)
        # Both are listed first, so that the next run knows whatever a crash leaves.
        entries = [*self._claimed.values(), *map(_entry, new.values())]
        publish_bytes(self._path, b"\n".join(entries))
        for file in self._claimed:
            if never_mixed or file not in new:
                remove(file)
        with ThreadPoolExecutor(_AT_ONCE) as threads:  # each mostly waits for the disk or S3
            list(threads.map(_move, new.values(), new))


def _move(draft: Path, file: Location) -> None:
    with publishing(file) as place:
        shutil.move(draft, place)


def _entry(file: Location) -> bytes:
    return f"{digest_of_file(file)} {file.name}".encode(errors="replace")
