"""How much of this machine the process may use."""

import os
from contextlib import suppress
from pathlib import Path

lazy import psutil
lazy from dask.system import CPU_COUNT

_WORKER_BYTES = 2**30


def most_workers() -> int:
    if os.process_cpu_count() == 1:
        return 1  # without the time that Dask takes to import
    return max(1, min(CPU_COUNT, memory_bytes() // _WORKER_BYTES - 1))


def memory_bytes(root: Path = Path("/")) -> int:
    """Dask's own figure misses the limit of a nested control group, such as a Slurm job's."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):  # absent, or "max"
                    file = root / "sys/fs/cgroup" / controllers / folder / name
                    limits.append(int(file.read_text()))
    return min(limits)
