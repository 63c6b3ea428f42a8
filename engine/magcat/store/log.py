"""The commit log: numbered, checksummed entries that are never changed or deleted."""

import re

import google_crc32c
from pydantic import ValidationError

from magcat.errors import DamagedError, MagcatError, explain
from magcat.files import Location, names_after, publish_bytes
from magcat.store.schema import Record

FORMAT = 1

_NAME = re.compile(r"(\d{6,})(\.checkpoint)?\.json")
_FORMAT = re.compile(rb'\s*\{\s*"format":\s*(\d{1,9})')
_ENVELOPE = re.compile(rb'\{"format":\d+,"crc32c":"([0-9a-f]{8})","entry":')
_SORTED_AS_TEXT = 900_000  # well short of a seventh digit


def entry_path(root: Location, number: int) -> Location:
    return root / "log" / f"{number:06d}.json"


def checkpoint_path(root: Location, number: int) -> Location:
    return root / "log" / f"{number:06d}.checkpoint.json"


def end_path(root: Location) -> Location:
    """Outside `log/` and before it by name, so that a copy that lacks entries still has it."""
    return root / "last-commit.json"


def listing(root: Location, since: int = 0) -> tuple[int, list[int]]:
    """The number of the last entry, and those of the checkpoints, newest first."""
    found = names_after(root / "log", f"{since:06d}" if 0 < since < _SORTED_AS_TEXT else "")
    names = filter(None, map(_NAME.fullmatch, found))
    numbers = sorted(((int(name[1]), bool(name[2])) for name in names), reverse=True)
    return numbers[0][0] if numbers else 0, [number for number, whole in numbers if whole]


def put(path: Location, record: Record) -> None:
    """Create the file, or raise FileExistsError if another writer came first."""
    publish_bytes(path, encode(record), replace=False)


def get[R: Record](path: Location, kind: type[R]) -> R:
    try:
        return decode(path.read_bytes(), kind, path)
    except FileNotFoundError:
        raise DamagedError(f"{path} is missing from the commit log") from None


def encode(record: Record) -> bytes:
    """One line."""
    body = record.model_dump_json(exclude_defaults=True).encode()
    head = f'{{"format":{FORMAT},"crc32c":"{google_crc32c.value(body):08x}","entry":'
    return head.encode() + body + b"}\n"


def decode[R: Record](text: bytes, kind: type[R], path: Location) -> R:
    if (version := _FORMAT.match(text)) and int(version[1]) > FORMAT:
        raise MagcatError(
            f"{path}: written in store format {int(version[1])}, newer than this magcat's "
            f"{FORMAT}; upgrade magcat"
        )
    head = _ENVELOPE.match(text)
    body = text[head.end() : -2] if head else b""
    if not head or google_crc32c.value(body) != int(head[1], 16):
        raise DamagedError(f"{path} is damaged; restore it from a copy, or make the store anew")
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        raise MagcatError(f"{path}: not understood ({explain(error)}); upgrade magcat") from error
