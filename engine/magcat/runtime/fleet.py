"""Workers in a batch system's jobs: as many as the work repays, renewed before their wall time.

dask-jobqueue writes, submits and cancels the jobs. Its own adapting is not used, since it replaces
no lost job that holds several workers, and waits for ever for one that dies as it starts.
"""

import asyncio
import logging
import re
import resource
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from math import ceil
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import dask
from distributed import Client, Security

from magcat.errors import MagcatError
from magcat.runtime.cluster_file import ClusterFile
from magcat.runtime.worker_settings import SETTINGS

_ROUND_SECONDS = 0.25
_IDLE_SECONDS = 60  # spare jobs stay this long, for the next step
_SILENT_SECONDS = 120  # for a crashed worker to be started again within its job
_RESUBMIT_SECONDS = 60
_LISTING_SECONDS = (1, 60)
_MOST_STILLBORN = 3


@dataclass
class _Job:
    handle: Any
    heard: float
    """When it was submitted, or last had a worker."""
    began: float | None = None


class Fleet:
    def __init__(self, file: ClusterFile, cluster: Any, logs: Path) -> None:
        self._file, self._cluster, self._logs = file, cluster, logs
        self._jobs: dict[str, _Job] = {}
        self._names = (f"magcat{number}" for number in count(1))
        self._wanted = self._stillborn = 0
        self._needed = self._listed = self._submit_after = 0.0
        self._error: Exception | None = None
        self._is_closing = False

    def want(self, workers: int) -> None:
        if self._error:
            raise MagcatError(f"{self._file.scheduler}: {self._error}") from self._error
        self._wanted = min(ceil(workers / self._file.cores), self._file.max_jobs)

    def close(self) -> None:
        self._is_closing = True

    async def keep(self) -> None:
        """Runs beside the scheduler until it is closed, and leaves no job behind."""
        try:
            while not self._is_closing:
                await self._forget_dead()
                await self._retire(self._old() or self._spare())
                await self._submit()
                await asyncio.sleep(_ROUND_SECONDS)
        except Exception as error:
            self._error = error
        await self._cancel(list(self._jobs))

    def _workers(self) -> dict[str, list[Any]]:
        found = defaultdict(list)
        for worker in self._cluster.scheduler.workers.values():
            found[str(worker.name).partition("-")[0]].append(worker)
        return found

    async def _forget_dead(self) -> None:
        now, workers = time.monotonic(), self._workers()
        for name in self._jobs.keys() & workers:
            job = self._jobs[name]
            self._stillborn *= job.began is not None
            job.began, job.heard = job.began or now, now
        silent = {name: job for name, job in self._jobs.items() if name not in workers}
        listed = await self._listing(min((now - j.heard for j in silent.values()), default=None))
        dead = [
            name
            for name, job in silent.items()
            if (listed is not None and job.handle.job_id not in listed)
            or (job.began and now - job.heard > _SILENT_SECONDS)
        ]
        self._stillborn += sum(silent[name].began is None for name in dead)
        await self._cancel(dead)
        if self._stillborn >= _MOST_STILLBORN and not workers:
            raise MagcatError(
                f"{self._stillborn} jobs ended before their workers connected"
                f"{_last_words(self._logs)}; see {self._logs}"
            )

    async def _listing(self, silence: float | None) -> set[str] | None:
        """The ids in the queue, asked for less often as jobs wait longer. None if not known."""
        shortest, longest = _LISTING_SECONDS
        if silence is None or not self._file.listing_command:
            return None
        if time.monotonic() - self._listed < min(max(silence / 4, shortest), longest):
            return None
        self._listed = time.monotonic()
        command = self._file.listing_command
        process = await asyncio.create_subprocess_exec(*command, stdout=PIPE, stderr=DEVNULL)
        text = (await process.communicate())[0].decode(errors="replace")
        return None if process.returncode else set(re.findall(r"\d+(?:\.\d+)?", text))

    def _old(self) -> list[str]:
        limit = time.monotonic() - self._file.seconds_of_work
        return [name for name, job in self._jobs.items() if job.began and job.began < limit]

    def _spare(self) -> list[str]:
        """Jobs beyond those wanted that have nothing to do, those still queued first."""
        excess = len(self._jobs) - self._wanted
        if excess <= 0:
            self._needed = time.monotonic()
        if time.monotonic() - self._needed < _IDLE_SECONDS:
            return []
        workers = self._workers()
        idle = [name for name in self._jobs if not any(w.processing for w in workers[name])]
        return sorted(idle, key=lambda name: bool(workers[name]))[:excess]

    async def _retire(self, names: list[str]) -> None:
        """Their unfinished tasks go to other workers, and count as no crash."""
        workers = self._workers()
        if addresses := [worker.address for name in names for worker in workers[name]]:
            await self._cluster.scheduler.retire_workers(addresses, close_workers=True)
        await self._cancel(names)

    async def _cancel(self, names: list[str]) -> None:
        for name in names:
            await self._jobs.pop(name).handle.close()

    async def _submit(self) -> None:
        scheduler, spec = self._cluster.scheduler, self._cluster.new_spec
        address = scheduler.contact_address or scheduler.address
        while len(self._jobs) < self._wanted and not self._is_closing:
            if self._jobs and time.monotonic() < self._submit_after:
                return
            name = next(self._names)
            try:
                handle = await spec["cls"](address, name=name, **spec["options"])
            except RuntimeError as error:
                if not self._jobs:
                    said = " ".join(str(error).rpartition("stderr:")[2].split())
                    raise MagcatError(f"the job was not accepted: {said}") from error
                self._submit_after = time.monotonic() + _RESUBMIT_SECONDS  # a quota, most likely
            else:
                self._jobs[name] = _Job(handle, time.monotonic())


@contextmanager
def launch(file: ClusterFile) -> Iterator[tuple[Fleet, Client]]:
    """A scheduler in this process. Whoever reaches one runs code, hence keys for this run alone."""
    submit = file.cluster_class.job_cls.submit_command.split()[0]
    if not shutil.which(submit):
        raise MagcatError(f"there is no {submit} here; run this where jobs can be submitted")
    _allow_many_connections()
    file.log_directory.mkdir(parents=True, exist_ok=True)
    logs = Path(mkdtemp(prefix=time.strftime("%Y%m%dT%H%M%S-"), dir=file.log_directory))
    with ExitStack() as exits:
        exits.enter_context(dask.config.set(SETTINGS))
        if file.scheduler_options.get("dashboard"):
            exits.enter_context(dask.config.set({"distributed.scheduler.preload": []}))
        keys = Path(exits.enter_context(TemporaryDirectory(prefix="keys-", dir=logs)))
        unseen = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        try:
            cluster = file.cluster_class(
                security=_security(keys) if file.tls else None,
                scheduler_options=unseen | file.scheduler_options,
                log_directory=str(logs),
                silence_logs=logging.CRITICAL,
                **file.job_options(),
            )
        except (ValueError, TypeError, RuntimeError, ImportError) as error:
            raise MagcatError(f"{file.scheduler}: {' '.join(str(error).split())}") from error
        exits.enter_context(cluster)
        client = exits.enter_context(Client(cluster, set_as_default=False))
        fleet = Fleet(file, cluster, logs)
        keeping = asyncio.run_coroutine_threadsafe(fleet.keep(), cluster.loop.asyncio_loop)
        exits.callback(keeping.result)
        exits.callback(fleet.close)
        yield fleet, client


def _security(folder: Path) -> Security:
    made, key, certificate = Security.temporary(), folder / "key.pem", folder / "certificate.pem"
    key.touch(0o600)
    key.write_text(made.tls_worker_key)
    certificate.write_text(made.tls_worker_cert)
    files = {"tls_ca_file": str(certificate)}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_key": str(key), f"tls_{role}_cert": str(certificate)}
    return Security(require_encryption=True, **files)


def _allow_many_connections() -> None:
    """The scheduler holds several for each worker, and the usual limit is 1,024."""
    with suppress(ValueError, OSError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _last_words(logs: Path) -> str:
    files = sorted(filter(Path.is_file, logs.iterdir()), key=lambda file: file.stat().st_mtime)
    lines = [line for file in files for line in file.read_text(errors="replace").splitlines()]
    return f", the last with: {lines[-1].strip()}" if lines else ""
