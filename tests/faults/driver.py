"""Run the command line in a process of its own, which a test may sabotage, signal or kill.

Starting Python would cost more than any run here, so each driver is forked from one warm server,
and its workers from a server of its own. Everything else about them is real.
"""

import multiprocessing
import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing import forkserver, util

import dask
import psutil

from magcat import cli
from magcat.runtime import pacing

FORKS = multiprocessing.get_context("forkserver")
_PATIENCE_SECONDS = 120


class Driver:
    def __init__(self, words, folder, sabotage=None):
        """`sabotage` is called with `folder` in the driver, and its workers inherit the effect."""
        folder.mkdir()
        self.folder = folder
        arguments = ([str(word) for word in words], dict(os.environ), folder, sabotage)
        self._process = FORKS.Process(target=_drive, args=arguments)
        self._process.start()
        self.pid = self._process.pid

    def is_paused(self):
        """Wait until it pauses, or else ends."""
        wait_until(lambda: (self.folder / "paused").exists() or not self._process.is_alive())
        return self._process.is_alive()

    def resume(self):
        (self.folder / "paused").unlink()
        return self

    def finish(self):
        """Wait for the end, and see that no process outlives it."""
        self._process.join(_PATIENCE_SECONDS)
        self.status = self._process.exitcode
        self.out, self.err = ((self.folder / name).read_text() for name in ("out", "err"))
        assert self.status is not None, self.err
        wait_until(lambda: not self._family(), 60)
        assert "Traceback" not in self.err, self.err
        return self

    def succeed(self):
        assert self.finish().status == 0, self.out + self.err
        return self

    @property
    def complaint(self):
        """The one line that is no progress bar."""
        (line,) = (line for line in self.err.splitlines() if not line.rstrip().endswith(" left"))
        return line

    def kill_all(self):
        for process in self._family():
            with suppress(psutil.Error):
                process.kill()

    def _family(self):
        family = []
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getsid(pid) == self.pid and psutil.Process(pid).status() != "zombie":
                    family.append(psutil.Process(pid))
        return family


def wait_until(condition, seconds=_PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def _drive(words, environment, folder, sabotage):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment, TMPDIR=str(folder))
    for number, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    pacing._COMMIT_EVERY_SECONDS = 0  # a commit for each partition, as if they took long
    if sabotage:
        sabotage(folder)
    if words[0] in ("ingest", "run") or "--workers" in words:
        _serve_workers()
    sys.argv = ["magcat", *words]
    sys.exit(cli.main())


def _serve_workers():
    """Now, since a process that has used S3 cannot be forked."""
    spawn, util.spawnv_passfds = util.spawnv_passfds, _fork_as_if_spawned
    forkserver.set_forkserver_preload([])
    forkserver.ensure_running()
    util.spawnv_passfds = spawn
    fork = multiprocessing.get_context("fork")
    multiprocessing.get_context = lambda method=None: fork if method == "fork" else FORKS
    dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"})


def _fork_as_if_spawned(_, arguments, descriptors):
    if pid := os.fork():
        return pid
    try:
        for descriptor in set(range(3, 256)) - set(descriptors):
            with suppress(OSError):
                os.close(descriptor)
        exec(arguments[-1], {})
    finally:
        os._exit(0)
