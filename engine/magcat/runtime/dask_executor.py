"""Tasks on a Dask cluster.

The function, with the model in it, waits on the scheduler, and each worker that gets a task fetches
it once. It and the items travel as bytes, which Dask need not search or unpack.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any
from uuid import uuid4

import distributed
from distributed import Client, KilledWorker, Worker, WorkerPlugin, get_worker
from distributed.protocol.pickle import dumps, loads
from distributed.utils import sync
from threadpoolctl import threadpool_limits

from magcat.errors import MagcatError
from magcat.runtime.admission import Terms, reaching
from magcat.runtime.tasks import Executor
from magcat.runtime.tls import isolate_failures

_COUNT_EVERY_SECONDS = 1


class _Job(WorkerPlugin):
    """A plugin also reaches the workers that join later, and these too must meet the terms."""

    def __init__(self, name: str, terms: Terms | None) -> None:
        self.name, self._terms = name, terms

    def setup(self, worker: Worker) -> None:
        isolate_failures()  # in a worker that magcat did not start, too
        self._function: Callable[[Any], Any] | None = None
        self._lock, self._limits = Lock(), threadpool_limits(1)

    def teardown(self, worker: Worker) -> None:
        self._limits.restore_original_limits()

    def function(self, worker: Worker) -> Callable[[Any], Any]:
        with self._lock:
            if self._function is None:
                if self._terms and (objection := self._terms.objection()):
                    raise MagcatError(f"worker {worker.address} {objection}")
                pickled = sync(worker.loop, worker.scheduler.get_metadata, keys=[self.name])
                self._function = loads(pickled)
            return self._function


def magcat_task(job: str, bundle: bytes) -> Any:
    worker = get_worker()
    plugin = worker.plugins[job]
    assert isinstance(plugin, _Job)
    return plugin.function(worker)(loads(bundle))


class _Slots:
    """Follows a cluster that grows and shrinks, and tells it how many items are left."""

    def __init__(self, client: Client, expect: Callable[[int], None]) -> None:
        self._client, self._expect = client, expect
        self._threads, self._due = 0, 0.0

    def __call__(self, left: int) -> int:
        if time.monotonic() >= self._due:
            self._expect(left)
            with reaching(self._client):
                self._threads = sum(self._client.nthreads().values())
            self._due = time.monotonic() + _COUNT_EVERY_SECONDS
        # One task running and one waiting keeps each thread busy while the driver commits.
        return 2 * max(self._threads, 1)


@contextmanager
def on_cluster(
    client: Client,
    function: Callable[[Any], Any],
    terms: Terms | None,
    expect: Callable[[int], None],
) -> Iterator[Executor]:
    job, unfinished = f"magcat-{uuid4().hex}", set[distributed.Future]()

    async def outcome(sent: distributed.Future) -> Any:
        """Dask's own executor garbles a result whose worker dies while it is fetched."""
        try:
            return await sent
        except CancelledError:
            raise asyncio.CancelledError from None
        finally:
            unfinished.discard(sent)
            sent.release()  # an error's traceback would hold it

    def submit(bundle: list[Any]) -> Future[Any]:
        with reaching(client):
            unfinished.add(sent := client.submit(magcat_task, job, dumps(bundle), pure=False))
        loop = client.loop.asyncio_loop  # type: ignore[union-attr]
        return asyncio.run_coroutine_threadsafe(outcome(sent), loop)

    try:
        with reaching(client):
            client.set_metadata(job, dumps(function))
            client.register_plugin(_Job(job, terms), name=job)
        yield Executor(submit, _Slots(client, expect), death=(KilledWorker,))
    finally:
        with suppress(MagcatError):
            expect(0)
        if client.status == "running":
            with suppress(OSError, ValueError):
                client.cancel(list(unfinished))
                client.set_metadata(job, None)
                client.unregister_worker_plugin(job)
