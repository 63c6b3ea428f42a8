"""Workers that magcat did not fork must run the same code, and see the same files."""

import asyncio
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from distributed import Client

from magcat import devices
from magcat.errors import MagcatError, UnavailableError
from magcat.files import Location, read_range
from magcat.runtime.options import request
from magcat.runtime.tls import isolate_failures
from magcat.store.log import entry_path
from magcat.version import __version__

_HEAD_BYTES = 256  # of a store's first commit, they hold its UUID
_SILENT_SECONDS = 15
_VERSION = "magcat.version:__version__"


@dataclass(frozen=True)
class Terms:
    build: str
    device: str
    landmarks: dict[Location, tuple[Location, tuple[bytes, int]]]
    """For each store or file, a file to read, with its head and size."""

    def objection(self) -> str:
        """Why this process cannot do the work, if it cannot."""
        if build() != self.build:
            return f"runs magcat {build()}, not {self.build}"
        for place, (file, expected) in self.landmarks.items():
            try:
                if read_range(file, 0, _HEAD_BYTES) != expected:
                    return f"sees other contents at {place}; put it where all workers see it"
            except (OSError, UnavailableError) as error:
                cause = getattr(error, "strerror", None) or error
                return f"cannot read {place} ({cause}); put it where all workers see it"
        try:
            with devices.using(self.device):
                devices.accelerator()
        except MagcatError as error:
            return f"is unfit: {error}"
        return ""


@cache
def build() -> str:
    """The version and a digest of the code, since installs from git share one version."""
    digest = sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(file.read_bytes().replace(b"\r", b""))
    return f"{__version__} (code {digest.hexdigest()[:8]})"


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """For TLS, Dask's own configuration names the certificates."""
    try:
        client = Client(address, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise MagcatError(f"cannot connect to a Dask scheduler at {address}: {error}") from error
    with client:
        yield client


@contextmanager
def reaching(client: Client) -> Iterator[None]:
    try:
        if client.status != "running":
            raise ConnectionError
        yield
    except OSError as error:
        raise UnavailableError("the cluster's scheduler is gone") from error


def admit(client: Client, ask_for_workers: Callable[[], None]) -> Terms:
    """Wait for a worker, refuse the cluster if any is unfit, and give the terms for later ones."""
    isolate_failures()
    terms = Terms(build(), devices.chosen(), _landmarks())
    with reaching(client):
        _await_worker(client, ask_for_workers)
        # First by a function that needs no magcat, or none that is like this one.
        for worker, version in _answers(client, resolve_name, _VERSION).items():
            if version != __version__:
                found = f"runs magcat {version}" if isinstance(version, str) else "has no magcat"
                raise MagcatError(f"worker {worker} {found}, and this is magcat {__version__}")
        for worker, objection in _answers(client, _objection, terms).items():
            if isinstance(objection, Exception):
                objection = f"runs other code than magcat {terms.build} ({objection})"
            if objection:
                raise MagcatError(f"worker {worker} {objection}")
        try:
            client.run_on_scheduler(resolve_name, _VERSION)
        except ImportError:
            raise MagcatError("the scheduler has no magcat, and needs it to read tasks") from None
        client.run_on_scheduler(isolate_failures)
    return terms


def _await_worker(client: Client, ask_for_workers: Callable[[], None]) -> None:
    ask_for_workers()
    if client.nthreads():
        return
    bait = client.submit(os.getpid, pure=False)  # an adaptive cluster grows only for a task
    due = time.monotonic() + _SILENT_SECONDS
    while not bait.done():
        time.sleep(0.1)
        ask_for_workers()
        if time.monotonic() > due:
            print("Waiting for the cluster's first worker", file=sys.stderr)
            due = float("inf")


def _answers(client: Client, function: Callable[..., Any], argument: Any) -> dict[str, Any]:
    """From each worker but those that have left meanwhile."""
    answers = client.run(function, argument, on_error="return")
    return {worker: each for worker, each in answers.items() if not isinstance(each, OSError)}


async def _objection(terms: Terms) -> str:
    return await asyncio.to_thread(terms.objection)


def _landmarks() -> dict[Location, tuple[Location, tuple[bytes, int]]]:
    asked, found = request(), {}
    stores = [path.resolve() for path in asked.paths]
    for place, file in [*((s, entry_path(s, 1)) for s in stores), *((f, f) for f in asked.files)]:
        with suppress(OSError):  # no store, or a file that will fail by itself
            found[place] = file, read_range(file, 0, _HEAD_BYTES)
    return found
