import os
import socket
from pathlib import Path
from uuid import uuid4

import pytest
from distributed import Client
from hypothesis import settings

from deploy.services import processes, start_slurm
from magcat.files import S3Path
from s3_server import BUCKET, Minio, Proxy, use_server
from support import toy_records, toy_schema, write_store

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("MAGCAT_TEST_DATA")
    if not folder:
        pytest.skip("set MAGCAT_TEST_DATA to the folder of real mission files")
    return Path(folder).resolve()


@pytest.fixture
def toy_store(tmp_path):
    return write_store(tmp_path / "toy", toy_schema(), toy_records())


@pytest.fixture(scope="session", autouse=True)
def no_real_servers():
    """A test that fetches or names s3:// by mistake meets a closed port of ours."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        use_server(patch, closed.getsockname()[1])
        patch.setenv("MAGCAT_S3_PATIENCE", "1")
        for name in ("MAGCAT_CSA_URL", "MAGCAT_SPDF_URL"):
            patch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    server = Minio(tmp_path_factory.mktemp("minio"))
    server.start()
    yield server
    server.kill()


@pytest.fixture
def bucket(minio, monkeypatch):
    """An empty folder on a real S3 server. Mark the test with `deploy`."""
    use_server(monkeypatch, minio.port)
    monkeypatch.setenv("MAGCAT_S3_PATIENCE", "60")
    return S3Path(BUCKET, uuid4().hex)


@pytest.fixture
def proxy(minio, bucket, monkeypatch):
    """From here on, requests to the bucket pass through it."""
    with Proxy(minio.port) as server:
        use_server(monkeypatch, server.port)
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def threaded_client():
    """Spares each call of ingest a process of its own."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with Client(processes=False, protocol="tcp", n_workers=1, **options):
        yield


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    with processes(tmp_path_factory.mktemp("slurm")) as started, pytest.MonkeyPatch.context() as p:
        start_slurm(started, p)
        yield
