"""A worker process without a scheduler: a crash in it spares the driver, and it opens no port."""

import ctypes
import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from contextvars import Context
from functools import lru_cache
from importlib.machinery import ModuleSpec
from multiprocessing.connection import Connection, wait
from typing import Any

from threadpoolctl import threadpool_limits

from magcat.runtime.worker_settings import ENVIRONMENT

_BROKEN_BY_A_FORK = {"obstore", "torch"}  # tasks use them, and they keep native threads
_SET_BY_DASK = ("PYTHONHASHSEED", "__DASK_PARENT_PID")
_MALLOC_OPTIONS = {-1: "MALLOC_TRIM_THRESHOLD_", -3: "MALLOC_MMAP_THRESHOLD_"}


class Process:
    """Started when first needed, and again after each death."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._exits = ExitStack()

    @property
    def is_cheap(self) -> bool:
        return bool(self._pool) or _may_fork()

    def start(self) -> ProcessPoolExecutor:
        """A fork has all the driver's imports, which a new Python would have to repeat."""
        if self._pool is None:
            context = multiprocessing.get_context("fork" if _may_fork() else "spawn")
            theirs, ours = multiprocessing.Pipe(duplex=False)
            self._pool = ProcessPoolExecutor(1, context, _become_worker, (theirs, ours))
            self._exits.callback(self._pool.shutdown)
            self._exits.callback(ours.close)  # first, or Ctrl-C would wait for the task at hand
            # Python warns of BLAS's and Arrow's idle threads, which both restart after a fork.
            with spawning(), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._pool.submit(int)  # a pool starts its process for the first task
        return self._pool

    def submit(self, pickled_function: bytes, argument: Any) -> Future[Any]:
        try:
            return self.start().submit(_call, pickled_function, argument)
        except BrokenProcessPool:
            self.close()
            return self.start().submit(_call, pickled_function, argument)

    def close(self) -> None:
        self._pool = None
        self._exits.close()


@contextmanager
def spawning() -> Iterator[None]:
    """Give new processes the workers' environment, and keep them from running the user's script."""
    main = sys.modules["__main__"]
    spec, before = getattr(main, "__spec__", None), dict(os.environ)
    main.__spec__ = ModuleSpec("__main__", None)  # multiprocessing imports no module of this name
    # Blosc makes a lock in each process. That of a killed one is removed, but with a warning.
    quiet = ",".join(filter(None, [before.get("PYTHONWARNINGS"), "ignore:resource_tracker"]))
    os.environ.update(ENVIRONMENT, PYTHONWARNINGS=quiet)
    try:
        yield
    finally:
        main.__spec__ = spec
        for name in [*ENVIRONMENT, "PYTHONWARNINGS", *_SET_BY_DASK]:
            os.environ.pop(name, None)
            if name in before:
                os.environ[name] = before[name]


def _may_fork() -> bool:
    """Not beside another thread, such as a notebook's, whose locks would stay held for ever."""
    is_alone = threading.active_count() == 1 and not _BROKEN_BY_A_FORK & sys.modules.keys()
    return is_alone and sys.platform == "linux"


def _become_worker(line: Connection, drivers_end: Connection) -> None:
    """Leave Ctrl-C to the driver, and end when it closes the line or dies."""

    def watch() -> None:
        wait([line])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    drivers_end.close()
    threading.Thread(target=watch, daemon=True).start()
    # In a fork, the environment comes too late for the libraries that are loaded.
    threadpool_limits(1)
    with suppress(AttributeError, TypeError):  # a C library other than glibc
        for option, name in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, int(ENVIRONMENT[name]))
    gc.freeze()  # or collecting would copy the driver's pages


def _call(pickled_function: bytes, argument: Any) -> Any:
    return Context().run(_function(pickled_function), argument)  # not in the driver's step


@lru_cache(2)  # one job may run within another
def _function(pickled: bytes) -> Callable[[Any], Any]:
    return pickle.loads(pickled)
