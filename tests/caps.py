"""Run functions in a process that the kernel holds to a cap on memory and processor time."""

import math
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context

import psutil
import pytest


class Capped:
    """One process serves many calls, so that each is charged for its work and not for imports."""

    def __init__(self, warm_up):
        self._warm_up, self._pool = warm_up, None

    def __call__(self, function, *arguments, seconds=3, megabytes=200):
        """The function's result or exception. Past the memory cap, that is a MemoryError."""
        self._pool = self._pool or ProcessPoolExecutor(1, get_context("spawn"), self._warm_up)
        try:
            return self._pool.submit(_run, function, arguments, seconds, megabytes).result()
        except BrokenProcessPool:
            self._pool = None
            pytest.fail(f"it crashed, or took more than {seconds} s of processor time")

    def close(self):
        if self._pool:
            self._pool.shutdown()


def _run(function, arguments, seconds, megabytes):
    caps = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_CPU: math.ceil(time.process_time() + seconds),
        resource.RLIMIT_AS: psutil.Process().memory_info().vms + megabytes * 2**20,
    }
    before = {name: resource.getrlimit(name) for name in caps}
    try:
        for name, cap in caps.items():
            resource.setrlimit(name, (cap, before[name][1]))
        return function(*arguments)
    finally:
        for name, limits in before.items():
            resource.setrlimit(name, limits)
