import os
import socket
import subprocess
import sys
import textwrap
from contextlib import suppress

import dask
import psutil
import pytest
from distributed import Client, Security
from distributed.comm import connect
from threadpoolctl import threadpool_info

from magcat.runtime import Failure, cluster, run_tasks
from magcat.runtime.cluster import workforce
from magcat.runtime.machine import memory_bytes
from support import square_or_die


@pytest.mark.parametrize("workers", [None, 2])
def test_a_task_that_kills_its_process_costs_only_itself(workers):
    hasty = {"distributed.deploy.lost-worker-timeout": "1ms"}  # as if a restart took too long
    with dask.config.set(hasty), workforce(workers):
        outcomes = dict(run_tasks(square_or_die, range(-1, 8), seconds=0, may_crash=True))
    assert outcomes.pop(3).crashed
    assert outcomes.pop(-1) == Failure("negative")
    assert outcomes == {n: n * n for n in (0, 1, 2, 4, 5, 6, 7)}


def test_the_local_cluster_listens_on_loopback_with_tls_alone_and_leaves_nothing(monkeypatch):
    def threads(_):
        import scipy.linalg  # noqa: F401

        return os.getpid(), {pool["num_threads"] for pool in threadpool_info()}

    def family():
        return [psutil.Process(), *psutil.Process().children(recursive=True)]

    monkeypatch.setenv("OMP_NUM_THREADS", "16")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "16")
    environment = dict(os.environ)
    before = {socket.laddr for process in family() for socket in process.net_connections()}
    with workforce(2) as force:
        found = [outcome for _, outcome in run_tasks(threads, range(8), seconds=0)]
        sockets = [socket for process in family() for socket in process.net_connections()]
        local = force.client(0).cluster
        nannies = local.workers.values()
        secured = [local.scheduler_address]
        secured += [address for each in nannies for address in (each.address, each.worker_address)]
    listening = {socket.laddr for socket in sockets if socket.status == "LISTEN"} - before
    assert {f"tls://127.0.0.1:{port}" for _, port in listening} == set(secured)
    assert {ip for ip, _ in listening} == {"127.0.0.1"}
    assert all(counts == {1} and not psutil.pid_exists(pid) for pid, counts in found)
    assert dict(os.environ) == environment


def test_a_write_to_a_dead_peer_breaks_no_other_connection():
    async def ask_after_a_failure(dask_worker):
        address, options = dask_worker.scheduler.address, dask_worker.connection_args
        sound, dead = [await connect(address, **options) for _ in range(2)]
        socket.socket.shutdown(dead.stream.socket, socket.SHUT_WR)  # beneath TLS
        with pytest.raises(OSError, match="closed"):
            await dead.stream.write(b"anything")
        await sound.write({"op": "identity"})
        return (await sound.read())["type"]

    with workforce(1) as force:
        assert [*force.client(0).run(ask_after_a_failure).values()] == ["Scheduler"]


def test_the_local_cluster_serves_nobody_without_its_key():
    with workforce(1) as force:
        own = force.client(0)
        assert all(address.startswith("tls://") for address in own.nthreads())
        # It trusts the scheduler, so only the scheduler can be the one that refuses.
        stranger = Security.temporary()
        stranger.tls_ca_file = own.security.tls_ca_file
        with pytest.raises(OSError):
            Client(own.scheduler.address, security=stranger, timeout=0.3, set_as_default=False)
        assert own.submit(abs, -1).result() == 1


@pytest.mark.parametrize(
    ("cores", "tasks", "seconds", "place"),
    [
        (2, 2, 0.1, "driver"),
        (1, 2, 100, "process"),
        (2, 1, 100, "process"),
        (2, 2, 100, "cluster"),
    ],
)
def test_only_a_long_job_on_several_cores_gets_a_cluster(cores, tasks, seconds, place, monkeypatch):
    def where(_):
        with suppress(KeyError, ValueError):
            return sys.modules["distributed"].get_worker() and "cluster"
        return "driver" if os.getpid() == driver else "process"

    driver = os.getpid()
    monkeypatch.setattr(cluster, "most_workers", lambda: cores)
    assert {found for _, found in run_tasks(where, range(tasks), seconds=seconds)} == {place}


def test_a_nested_control_group_limits_the_memory(tmp_path):
    files = {
        "proc/self/cgroup": "0::/slurm/job_7/step_0\n",
        "sys/fs/cgroup/slurm/job_7/memory.max": "1000000\n",
        "sys/fs/cgroup/slurm/job_7/step_0/memory.max": "max\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory_bytes(tmp_path) == 1_000_000


def test_the_callers_client_is_used_and_gets_the_function_once():
    class Counting:
        calls = 0

        def __call__(self, _):
            from distributed import get_worker

            self.calls += 1
            return get_worker().address, self.calls

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with Client(n_workers=1, **options) as client:
        outcomes = {outcome for _, outcome in run_tasks(Counting(), range(5), seconds=0)}
        assert outcomes == {(*client.nthreads(), calls) for calls in range(1, 6)}


def test_progress_shows_rate_and_time_left(capsys):
    list(run_tasks(abs, [1, 2], seconds=0, label="work", unit="records"))
    out, err = capsys.readouterr()
    assert not out
    assert "records/s" in err
    assert "0:00:00 left" in err


def test_a_strict_script_with_threaded_libraries_may_fork_and_start_two_clusters():
    script = """
        import pandas, pyarrow
        from magcat.runtime import run_tasks
        from magcat.runtime.cluster import workforce

        for workers in None, 1, 1:
            with workforce(workers):
                print(*run_tasks(abs, [-2], seconds=0, may_crash=True))
    """
    command = [sys.executable, "-Werror:This process", "-c", textwrap.dedent(script)]
    threaded = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    run = subprocess.run(command, env=threaded, capture_output=True, text=True, check=False)
    assert run.stdout == "(-2, 2)\n" * 3, run.stderr


def test_a_script_needs_no_main_guard_and_is_forked_only_while_it_has_one_thread(tmp_path):
    script = """
        import multiprocessing, sys, threading, wave
        from magcat.runtime import run_tasks
        from magcat.runtime.cluster import workforce

        def is_forked(_=None):
            return dict(run_tasks(lambda _: "wave" in sys.modules, [0], seconds=0, may_crash=True))

        print(is_forked())
        with multiprocessing.get_context("fork").Pool(1) as daemons:  # which can have no children
            print(daemons.apply(is_forked))
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        print(is_forked())
        with workforce(1):
            print(is_forked())
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    output = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert output == "{0: True}\n" * 2 + "{0: False}\n" * 2
