"""What a file is, by its global attributes and by its name."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from magcat.errors import MagcatError
from magcat.times import DAY, SECOND, to_ns

_ENDINGS = re.compile(r"(\.(gz|cdf|cef|istp|dat|asc|lst|txt|csv))+$", re.IGNORECASE)
# A browser marks a second download with " (1)".
_VERSION = re.compile(r"_v(\d+(?:\.\d+)*)(?: ?\(\d+\))?$", re.IGNORECASE)
_CANONICAL = re.compile(r"(.+?)__?(\d{4})(\d\d)(\d\d)(?:_?(\d\d)(\d\d)(\d\d))?[\d_]*")
_EARLIEST, _LATEST = to_ns("1900"), to_ns("2100")


class Name(NamedTuple):
    series: str
    """The name less its version and endings."""
    version: str
    dataset: str
    """Empty unless the name is as an archive gives it."""
    start: int | None


@lru_cache
def parse_name(name: str) -> Name:
    series, version, *_ = [*_VERSION.split(_ENDINGS.sub("", name)), ""]
    if version and (parts := _CANONICAL.fullmatch(series)):
        with suppress(MagcatError):
            start = to_ns("{}-{}-{}T{}:{}:{}".format(*parts.groups("00")[1:]))
            return Name(series, version, parts[1], start)
    return Name(series, version, "", None)


def dataset_of(metadata: dict[str, str]) -> str:
    """The file's own id of its dataset, or ""."""
    stated = metadata.get("DATASET_ID") or metadata.get("LOGICAL_SOURCE")
    return stated or parse_name(metadata.get("LOGICAL_FILE_ID", "")).dataset


def original_name(metadata: dict[str, str], name: str) -> Name:
    """The name that the archive gave: the file's present one, unless a user has changed it."""
    present, stated = parse_name(name), parse_name(metadata.get("LOGICAL_FILE_ID", ""))
    return stated if stated.dataset and not present.dataset else present


def version_of(metadata: dict[str, str], name: str) -> tuple[int, ...]:
    stated = (metadata.get(key, "") for key in ("VERSION_NUMBER", "DATA_VERSION"))
    for text in (*stated, original_name(metadata, name).version):
        if found := re.fullmatch(r"[vV]?([0-9]{1,18}(\.[0-9]{1,18})*)", text):
            return tuple(map(int, found[1].split(".")))
    return ()


def declared_span(metadata: dict[str, str]) -> tuple[int, int] | None:
    """The half-open span that the file claims to cover."""
    try:
        start, stop = (to_ns(time) for time in metadata.get("FILE_TIME_SPAN", "").split("/"))
    except MagcatError, ValueError, OverflowError:
        return None
    # Some teams end a day at its last second, and some at midnight.
    if stop % DAY >= DAY - SECOND:
        stop += -stop % DAY
    is_plausible = _EARLIEST <= start < stop <= _LATEST
    return (start, stop) if is_plausible else None
