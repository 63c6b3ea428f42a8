"""The options that steps share, and what they ask of the step that is running."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field

from magcat.errors import MagcatError
from magcat.files import Location, locate

_FOLDERS_SHOWN = 16
_ADDRESS = re.compile(r"((tcp|tls)://)?(\[[0-9a-fA-F:]+\]|[\w.-]+):(?P<port>[0-9]{1,5})/?")


class Part(NamedTuple):
    """One of several runs that share a step, and need to know nothing of each other."""

    number: int
    total: int

    @classmethod
    def parse(cls, text: str) -> Part:
        found = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
        if not (found and 1 <= int(found[1]) <= int(found[2])):
            raise MagcatError(f"{text!r} is not a part; write I/N, with I from 1 to N, like 3/10")
        return cls(int(found[1]), int(found[2]))

    def owns(self, key: int) -> bool:
        return key % self.total == self.number - 1


def _checked_part(text: str | None) -> str | None:
    if text is not None:
        Part.parse(text)
    return text


def _checked_device(name: str | None) -> str | None:
    if name is not None and (name := name.strip().lower()) not in ("auto", "cpu", "cuda"):
        raise MagcatError(f"choose auto, cpu or, for a GPU, cuda; not {name!r}")
    return name


def _address_or_file(cluster: str | Location | None) -> str | Location | None:
    if not isinstance(cluster, str):
        return cluster
    if cluster.lower().endswith(".toml"):
        return locate(cluster)
    if not ((found := _ADDRESS.fullmatch(cluster.strip())) and int(found["port"]) < 2**16):
        raise MagcatError("give a .toml file, or a scheduler's address like tls://host:8786")
    return cluster.strip().removesuffix("/")


Workers = Annotated[int | None, Field(ge=1, le=1024)]


class Option(NamedTuple):
    hint: Any
    default: Any
    help: str


OPTIONS = {
    "workers": Option(
        Workers, None, "Local worker processes. By default, as many as cores and memory allow."
    ),
    "cluster": Option(
        Annotated[str | Location | None, AfterValidator(_address_or_file)],
        None,
        "A Dask scheduler's address, or a TOML file that describes a batch system's jobs.",
    ),
    "part": Option(
        Annotated[str | None, AfterValidator(_checked_part)],
        None,
        "I/N: do the I-th of N shares, as one task of a job array. I counts from 1.",
    ),
    "dry_run": Option(
        bool, False, "Write nothing, and show the work to do, its bytes and the memory it needs."
    ),
    "device": Option(
        Annotated[str | None, AfterValidator(_checked_device)],
        None,
        "Where the network runs: cpu (unless given), cuda, or auto for cuda where there is one.",
    ),
}
ON_WORKERS = ("workers", "cluster")
PARTITIONED = (*ON_WORKERS, "part", "dry_run")


@dataclass(frozen=True)
class Request:
    part: Part | None = None
    dry_run: bool = False
    paths: list[Location] = field(default_factory=list)
    """Those among the arguments. Workers must see each that is a store."""
    files: list[Location] = field(default_factory=list)
    """Further files that workers must see."""

    def show_to_workers(self, files: list[Location]) -> None:
        """A few, from folders all through the list, stand for all."""
        some = list({file.parent: file for file in files}.values())
        self.files.extend(some[:: len(some) // _FOLDERS_SHOWN + 1])


_current: ContextVar[Request | None] = ContextVar("request", default=None)


def request() -> Request:
    return _current.get() or Request()


@contextmanager
def requesting(arguments: dict[str, Any]) -> Iterator[None]:
    """A step within a dry run is dry too."""
    part = Part.parse(arguments["part"]) if arguments.get("part") else None
    dry_run = arguments.get("dry_run") or request().dry_run
    token = _current.set(Request(part, dry_run, [path for _, path in paths_in(arguments)]))
    try:
        yield
    finally:
        _current.reset(token)


def paths_in(arguments: dict[str, Any]) -> Iterator[tuple[str, Location]]:
    for name, value in arguments.items():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, Location):
                yield name, each
