"""Clusters that magcat did not start, given by address."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import dask
import pytest
from distributed import LocalCluster

import magcat
from magcat.runtime import Failure, run_tasks, tasks
from magcat.runtime.cluster import workforce
from toy_catalog import assert_right, sums

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}


@pytest.fixture
def cluster():
    """Its workers are threads of this process, and it has none at first."""
    options = {"n_workers": 0, "threads_per_worker": 1, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(processes=False, memory_limit=0, **options, **LOOPBACK) as made:
        yield made


@contextmanager
def worker_with(package, cluster):
    words = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
    words += ["--no-nanny", "--nthreads=1", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
    environment = {
        "PYTHONPATH": str(package.parent),
    }
    with subprocess.Popen(words, env=os.environ | environment, stderr=subprocess.DEVNULL) as worker:
        try:
            yield
        finally:
            worker.kill()


def test_an_adaptive_cluster_with_no_worker_yet_makes_a_catalog(cluster, toy_store, tmp_path):
    cluster.adapt(maximum=1, interval="50ms", wait_count=1000)
    with workforce(cluster=cluster.scheduler_address):
        assert sums(toy_store, tmp_path / "catalog").done == 3
    assert_right(toy_store, tmp_path / "catalog")


def test_workers_that_join_later_get_work(cluster, tmp_path):
    def meet_four_others(item):
        import time

        (tmp_path / str(item)).touch()
        for _ in range(600):
            if len(list(tmp_path.iterdir())) > 5:
                return True
            time.sleep(0.05 * bool(item))
        return False

    cluster.scale(1)
    with workforce(cluster=cluster.scheduler_address):
        for item, has_met in run_tasks(meet_four_others, range(6), seconds=0):
            cluster.scale(5)
            assert has_met or item == 0


def test_another_version_is_refused_before_any_work(cluster, toy_store, tmp_path):
    (tmp_path / "magcat").mkdir()
    (tmp_path / "magcat" / "__init__.py").touch()
    (tmp_path / "magcat" / "version.py").write_text('__version__ = "0.0.1"')
    with worker_with(tmp_path / "magcat", cluster), workforce(cluster=cluster.scheduler_address):  # noqa: SIM117
        with pytest.raises(magcat.MagcatError, match=r"worker .* runs magcat 0\.0\.1, and this is"):
            sums(toy_store, tmp_path / "catalog")
    assert not (tmp_path / "catalog").exists()


def test_a_worker_that_joins_later_with_other_code_does_no_task(cluster, tmp_path):
    package = shutil.copytree(Path(magcat.__file__).parent, tmp_path / "magcat")
    with (package / "times.py").open("a") as file:
        file.write("SECOND = 1\n")
    cluster.scale(1)
    with workforce(cluster=cluster.scheduler_address):
        outcomes = run_tasks(lambda _: os.getpid(), range(1000), seconds=0)
        seen = {next(outcomes)[1]}
        with worker_with(package, cluster):
            cluster.wait_for_workers(2)
            with pytest.raises(magcat.MagcatError, match=r"runs magcat .*code.*, not .*code"):
                seen.update(pid for _, pid in outcomes)
    assert seen == {os.getpid()}


def test_a_scheduler_that_is_absent_or_goes_away_is_named(cluster, toy_store):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.5s"}):
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(magcat.MagcatError, match="cannot connect to a Dask scheduler at 127"):
            magcat.verify(toy_store, cluster=f"127.0.0.1:{closed.getsockname()[1]}")
        cluster.scale(1)
        gone = pytest.raises(magcat.UnavailableError, match="scheduler is gone")
        with gone, workforce(cluster=cluster.scheduler_address):
            for _ in run_tasks(abs, range(1000), seconds=0):
                cluster.close()


def test_a_large_cluster_gets_bundles_and_a_lost_node_blames_nobody():
    """A thread pool stands in for 256 workers, of which the first 50 tasks lose theirs."""
    tries, bundles, lock = Counter(), [], threading.Lock()

    def work(bundle):
        with lock:
            tries.update(bundle)
            bundles.append(bundle)
            if len(bundles) <= 50 or 77 in bundle:
                raise ChildProcessError
        return [-item for item in bundle]

    with ThreadPoolExecutor(2) as pool:
        executor = tasks.Executor(
            lambda b: pool.submit(work, b), lambda _: 512, (ChildProcessError,)
        )
        outcomes = list(tasks._outcomes(executor, range(10_000), 0.1))
    assert sorted(item for item, _ in outcomes) == list(range(10_000))
    assert [item for item, outcome in outcomes if outcome != -item] == [77]
    assert isinstance(dict(outcomes)[77], Failure)
    assert len(bundles) < 2_000
    assert max(count for item, count in tries.items() if item != 77) == 2
