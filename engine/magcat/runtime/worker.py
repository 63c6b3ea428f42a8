"""`python -m magcat.runtime.worker` is `dask worker` with magcat's settings."""

import os
import sys

import dask
from distributed.cli.dask_worker import main

from magcat.runtime.tls import isolate_failures
from magcat.runtime.worker_settings import ENVIRONMENT, SETTINGS

if __name__ == "__main__":
    isolate_failures()
    os.environ.update(ENVIRONMENT)
    with dask.config.set(SETTINGS):
        main(["--no-dashboard", "--dashboard-address=127.0.0.1:0", *sys.argv[1:]])
