"""Map a function over items, so that a task that fails or kills its worker costs only itself."""

import multiprocessing
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from math import inf
from queue import Empty, SimpleQueue
from typing import Any

from threadpoolctl import threadpool_limits
lazy from cloudpickle import dumps

from magcat import devices
from magcat.errors import MagcatError, UnavailableError, is_out_of_space
from magcat.runtime.cluster import TINY_JOB_SECONDS, Workforce, workforce
from magcat.runtime.processes import Process
lazy from magcat.runtime.dask_executor import on_cluster
lazy from magcat.runtime.progress import progress_bar

_LOOK_UP_SECONDS = 1
_LONG_JOB_SECONDS = 60  # beside which a second round of imports is nothing
_SLOTS_SERVED_SINGLY = 32
_LONGEST_BUNDLE_SECONDS = 10
_MOST_TRIED_ALONE = 8


@dataclass(frozen=True)
class Failure:
    cause: str
    crashed: bool = False


@dataclass(frozen=True)
class Executor:
    submit: Callable[[list[Any]], Future[list[Any]]]
    """Takes a bundle of items, for one worker."""
    slots: Callable[[int], int] = lambda left: 1
    """How many bundles to keep in flight now, with so many items left."""
    death: tuple[type[BaseException], ...] = ()
    """What a future raises when its process dies."""


def run_tasks[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    seconds: float,
    label: str = "",
    size: Callable[[Item], float] = lambda _: 1,
    unit: str = "tasks",
    may_crash: bool = False,
) -> Generator[tuple[Item, Result | Failure]]:
    """Give each item with its result, as they finish. A task may run more than once.

    `seconds` is a guess at the whole job on one core, and `label` names its progress bar.
    """
    if not items:
        return
    work = partial(_attempt_all, function, devices.chosen())
    with (
        workforce() as force,
        _executor(force, work, seconds, len(items), may_crash) as executor,
        progress_bar(label, sum(map(size, items)), unit) as advance,
    ):
        for item, outcome in _outcomes(executor, items, seconds / len(items)):
            advance(size(item))
            yield item, outcome


def bundle_size(items: int, slots: int, seconds_each: float) -> int:
    """One, but on a cluster so large that its scheduler could not hand out items singly."""
    most = _LONGEST_BUNDLE_SECONDS / seconds_each if seconds_each else items
    return max(int(min(slots / _SLOTS_SERVED_SINGLY, items / slots, most)), 1)


def _attempt_all[Item, Result](
    function: Callable[[Item], Result], device: str, items: list[Item]
) -> list[Any]:
    with devices.using(device):
        return [_attempt(function, item) for item in items]


def _attempt[Item, Result](function: Callable[[Item], Result], item: Item) -> Result | Failure:
    try:
        return function(item)
    except (MagcatError, OSError) as error:
        if is_out_of_space(error):
            raise  # every later task would fail too, after doing its work
        return Failure(str(error))


def _outcomes[Item](
    executor: Executor, items: Sequence[Item], seconds_each: float
) -> Iterator[tuple[Item, Any]]:
    suspects = yield from _side_by_side(executor, items, seconds_each)
    # A lost node takes hundreds of tasks with it, too many to try one after another.
    while _MOST_TRIED_ALONE < len(suspects) < len(items):
        items = suspects
        suspects = yield from _side_by_side(executor, items, inf)
    # A death takes the tasks queued beside it too, so only a death alone proves blame.
    for item in suspects:
        if (yield from _side_by_side(executor, [item], seconds_each)):
            yield item, Failure("its process crashed twice, or ran out of memory", crashed=True)


def _side_by_side[Item](
    executor: Executor, items: Sequence[Item], seconds_each: float
) -> Generator[tuple[Item, Any], None, list[Item]]:
    """Gives the outcomes, and returns the items whose process died."""
    waiting, left, lost = deque(items), len(items), []
    running: dict[Future[Any], list[Item]] = {}
    finished: SimpleQueue[Future[Any]] = SimpleQueue()
    while left:
        slots = executor.slots(left)
        count = bundle_size(len(items), slots, seconds_each)
        while waiting and len(running) < slots:
            bundle = [waiting.popleft() for _ in range(min(count, len(waiting)))]
            future = executor.submit(bundle)
            running[future] = bundle
            future.add_done_callback(finished.put)
        try:
            future = finished.get(timeout=_LOOK_UP_SECONDS)
        except Empty:
            continue
        bundle = running.pop(future)
        left -= len(bundle)
        if future.cancelled():
            raise UnavailableError("the cluster's scheduler is gone, or has cancelled the work")
        if isinstance(future.exception(), executor.death):
            lost += bundle
        else:
            yield from zip(bundle, future.result(), strict=True)
    return lost


def _executor(
    force: Workforce, work: Callable[[Any], Any], seconds: float, tasks: int, may_crash: bool
) -> AbstractContextManager[Executor]:
    if client := force.client(seconds, tasks):
        # As many workers as the whole job repays, until too few tasks are left for them.
        return on_cluster(client, work, force.terms, partial(force.expect, seconds))
    is_long = seconds > (TINY_JOB_SECONDS if force.process.is_cheap else _LONG_JOB_SECONDS)
    may_have_children = not multiprocessing.current_process().daemon
    if (may_crash or is_long) and may_have_children:
        return _in_one_process(force.process, work)
    return _in_this_process(work)


@contextmanager
def _in_this_process(function: Callable[[Any], Any]) -> Iterator[Executor]:
    def submit(bundle: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(bundle))
        return future

    with threadpool_limits(1):  # as on a worker, so that sums round alike
        yield Executor(submit)


@contextmanager
def _in_one_process(process: Process, function: Callable[[Any], Any]) -> Iterator[Executor]:
    process.start()  # before the progress bar, whose thread would forbid a fork
    yield Executor(partial(process.submit, dumps(function)), death=(BrokenProcessPool,))
