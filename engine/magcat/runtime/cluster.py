"""Where tasks run: on the cluster asked for, the caller's, a local one, or on no cluster."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from math import ceil, inf

lazy from distributed import Client

from magcat.errors import MagcatError
from magcat.files import Location
from magcat.runtime.machine import memory_bytes, most_workers
from magcat.runtime.options import request
from magcat.runtime.processes import Process
lazy from magcat.runtime.admission import Terms, admit, connect
lazy from magcat.runtime.cluster_file import read_cluster_file
lazy from magcat.runtime.fleet import Fleet, launch
lazy from magcat.runtime.local_cluster import local_cluster

TINY_JOB_SECONDS = 3  # about what a cluster must save to repay its start
_SECONDS_A_WORKER = 5  # the least work for which to queue one
_SOME_TASKS = 16

_current: ContextVar[Workforce | None] = ContextVar("workforce", default=None)


class Workforce:
    """Processes that the steps of one call or recipe share, started when first needed."""

    def __init__(
        self, workers: int | None, cluster: str | Location | None, exits: ExitStack
    ) -> None:
        if workers and cluster:
            raise MagcatError("workers are local processes; give workers or cluster, not both")
        self.workers, self.cluster, self._exits = workers, cluster, exits
        self._file = None
        if isinstance(cluster, Location):
            self._file = read_cluster_file(cluster)
        self._client: Client | None = None
        self._local: Client | None = None
        self._fleet: Fleet | None = None
        self.process = exits.enter_context(closing(Process()))
        self.terms: Terms | None = None
        """What the workers had to meet for the latest job, unless they are local."""

    @property
    def is_local(self) -> bool:
        return not (self.cluster or self._elsewhere())

    def client(self, seconds: float, tasks: int = _SOME_TASKS) -> Client | None:
        """The Dask client for so many core-seconds of work, or None if it is better done here.

        Infinite work gets one even on a single core.
        """
        if client := self._elsewhere():
            self.terms = admit(client, lambda: self.expect(seconds, tasks))
            return client
        if self._local is None and (self.workers or _repays_a_cluster(seconds, tasks)):
            self._local = self._exits.enter_context(local_cluster(self.workers or most_workers()))
        return self._local

    def expect(self, seconds: float, tasks: int) -> None:
        """Tell a batch system how much work is left. Raises if it can give no workers."""
        if self._fleet:
            self._fleet.want(ceil(min(tasks, max(seconds / _SECONDS_A_WORKER, 1))))

    def memory(self, tasks: int) -> int | None:
        """The bytes that each of so many tasks may use, if that is known."""
        if self._file:
            return self._file.memory // self._file.cores
        if client := self._elsewhere():
            workers = client.scheduler_info(n_workers=-1)["workers"].values()
            limits = [(each["memory_limit"] or 0) // each["nthreads"] for each in workers]
            return min(filter(None, limits), default=None)
        return memory_bytes() // min(
            self.workers or (1 if request().part else most_workers()), tasks
        )

    def _elsewhere(self) -> Client | None:
        """The client of any cluster but a local one of our own. A dry run queues no job."""
        if self._client or self._local or self.workers:
            return self._client
        if isinstance(self.cluster, str):
            self._client = self._exits.enter_context(connect(self.cluster))
        elif not self._file:
            self._client = _callers_client()
        elif not request().dry_run:
            self._fleet, self._client = self._exits.enter_context(launch(self._file))
        return self._client


@contextmanager
def workforce(
    workers: int | None = None, cluster: str | Location | None = None
) -> Iterator[Workforce]:
    """The workforce of the enclosing step, unless there is none or another is asked for."""
    outer = _current.get()
    if outer and (workers, cluster) in ((None, None), (outer.workers, outer.cluster)):
        yield outer
        return
    with ExitStack() as exits:
        own = Workforce(workers, cluster, exits)
        exits.callback(_current.reset, _current.set(own))
        yield own


def _repays_a_cluster(seconds: float, tasks: int) -> bool:
    if seconds <= TINY_JOB_SECONDS or request().part:  # a part has one core
        return False
    return seconds == inf or seconds - seconds / min(most_workers(), tasks) > TINY_JOB_SECONDS


def _callers_client() -> Client | None:
    if "distributed" not in sys.modules:
        return None
    try:
        client = sys.modules["distributed"].default_client()
    except ValueError:
        return None
    return client if client.status == "running" else None
