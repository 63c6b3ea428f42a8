"""Imported by the fork server alone: it makes the world, and the undisturbed results in it.

That leaves every module imported and every kernel compiled for the drivers.
"""

import contextlib
import functools
import gc
import io
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import distributed  # noqa: F401

import faults.sabotage  # noqa: F401
import magcat.runtime.dask_executor
import magcat.upkeep.verifying  # noqa: F401
from faults.world import STEPS, World, make_world, train_models
from magcat import cli
from magcat.runtime import tasks

folder = Path(os.environ["MAGCAT_FAULTS_FOLDER"])
places = (folder / "world", folder / "scratch")
cli._application = functools.cache(cli._application)
apart, tasks._in_one_process = tasks._in_one_process, lambda _, work: tasks._in_this_process(work)
with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as err:
    make_world(*places)
    # Apart, since torch would make every later fork dearer.
    trainer = multiprocessing.get_context("fork").Process(target=train_models, args=places)
    trainer.start()
    trainer.join()
    for step in STEPS:
        words = World(folder / "world").command(step, folder / "expected" / step)
        sys.argv = ["magcat", *map(str, words)]
        assert cli.main() == 0, err.getvalue()
tasks._in_one_process, tempfile.tempdir = apart, None
gc.freeze()
