"""A Dask cluster on this machine."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from distributed import Client, LocalCluster

from magcat.runtime.processes import spawning
from magcat.runtime.worker_settings import SETTINGS


@contextmanager
def local_cluster(workers: int) -> Iterator[Client]:
    """One thread a worker. Whoever reaches a scheduler runs code, hence loopback and a key."""
    # Ctrl-C reaches the whole process group, but it is for the driver to stop the workers.
    deaf = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
    preload = "distributed.worker.preload"
    # Or a worker that is restarting, 15 s after an earlier crash, would be closed for good.
    patient = {"distributed.deploy.lost-worker-timeout": "3650 days"}
    with (
        spawning(),
        dask.config.set(SETTINGS | patient | {preload: [*SETTINGS[preload], deaf]}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,  # the machine's other users reach loopback too
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
