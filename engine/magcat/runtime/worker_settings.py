"""The settings of every worker and Dask cluster that magcat starts."""

from typing import Any

lazy from magcat.runtime.tls import isolate_failures

ENVIRONMENT = {
    # An inherited thread count would oversubscribe the cores.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    # Reuse the memory of each chunk, rather than fault it in from the system again.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
}
SETTINGS: dict[str, Any] = {
    "distributed.nanny.pre-spawn-environ": ENVIRONMENT,
    "distributed.scheduler.allowed-failures": 0,  # run_tasks finds the task to blame
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.preload": [__name__],
    "distributed.worker.preload": [__name__],
    "distributed.worker.profile.enabled": False,  # there is no dashboard to show it
    # Tasks keep no results to spill, so a paused worker would never resume.
    **{f"distributed.worker.memory.{stage}": False for stage in ("target", "spill", "pause")},
}


def dask_setup(server: Any) -> None:
    """Runs in each scheduler and worker."""
    isolate_failures()
    server.http_server.stop()  # it asks for no key, and Dask has no option to omit it
