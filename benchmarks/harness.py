"""Time magcat and a plain script side by side, each in a fresh process on one core.

Each side runs on a small input and on a large one. The difference gives the steady rate, and
what is left of the small run is the start-up.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import psutil

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Case:
    """One input, and the two commands that turn it into a file or folder."""

    records: int
    plain: Sequence[object]
    magcat: Sequence[object]
    plain_output: Path
    magcat_output: Path
    inputs: Sequence[Path] = ()
    """Files and folders that each run, of either side, finds in the page cache."""


@dataclass(frozen=True)
class Job:
    """A row of `surface.py`: a step's keyword arguments, and a plain script for the same work."""

    arguments: dict[str, object]
    plain: Sequence[object]
    plain_output: Path
    magcat_output: Path
    same_answer: Callable[[Path, Path], None]
    """Takes the plain output and magcat's, and raises if they differ."""
    inputs: Sequence[Path] = ()
    prepare: Callable[[], object] = lambda: None
    """Called before each run, once its output is removed: for work that changes its input."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    processor_seconds: float
    own_bytes: int
    child_bytes: int = 0
    """The peak of the largest process that the command started."""

    @property
    def peak_bytes(self) -> int:
        return max(self.own_bytes, self.child_bytes)


def options(description: str) -> argparse.Namespace:
    parser = common_options(description)
    parser.add_argument("--records", type=int, default=1_000_000)
    return parser.parse_args()


def common_options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts")
    parser.add_argument("--only", default="", help="run the rows whose name holds this")
    parser.add_argument(
        "--scratch", type=Path, default=Path(tempfile.gettempdir()) / "magcat-benchmarks"
    )
    return parser


def magcat(*arguments: object) -> list[object]:
    return [sys.executable, "-m", "magcat", *arguments]


def script(name: str, *arguments: object) -> list[object]:
    """A plain script in `benchmarks/plain/`."""
    return [sys.executable, Path(__file__).parent / "plain" / name, *arguments]


def timed(
    command: Sequence[object],
    output: Path,
    cores: int = 1,
    inputs: Sequence[Path] = (),
    prepare: Callable[[], object] = lambda: None,
) -> Timing:
    """Run a command from scratch, held with all its children to so many cores."""
    shutil.rmtree(output, ignore_errors=True)
    output.unlink(missing_ok=True)
    prepare()
    compileall.compile_dir(str(files("magcat")), quiet=1)  # as pip does, but not in a checkout
    os.sync()  # the other side's unwritten pages are not this side's cost
    for path in inputs:
        for file in filter(Path.is_file, [path, *path.rglob("*")]):
            with file.open("rb") as source, Path(os.devnull).open("wb") as sink:
                shutil.copyfileobj(source, sink, 2**20)
    allowed = sorted(os.sched_getaffinity(0))[-cores:]
    own, child, began, spent = 0, 0, time.perf_counter(), _children_seconds()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=os.environ | ONE_THREAD,
            stdout=log,
            stderr=log,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        watched, ended = psutil.Process(process.pid), threading.Thread(target=process.wait)
        ended.start()
        while ended.is_alive():
            with suppress(psutil.NoSuchProcess):
                own = max(own, _peak_bytes(watched))
                child = max([child, *map(_peak_bytes, watched.children(recursive=True))])
            ended.join(0.1)
        seconds = time.perf_counter() - began
        if process.wait():
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read().decode()}")
    return Timing(seconds, _children_seconds() - spent, own, child)


def compare(
    name: str,
    target: float,
    small: Case,
    large: Case,
    same_answer: Callable[[Path, Path], None],
    repeats: int,
) -> None:
    """Print one row. `same_answer` takes the plain output and magcat's, and raises if not."""
    best: dict[tuple[str, int], float] = {}
    peak = 0
    for _ in range(repeats):
        for case in (small, large):
            for side in ("plain", "magcat"):
                output = getattr(case, f"{side}_output")
                timing = timed(getattr(case, side), output, inputs=case.inputs)
                key = side, case.records
                best[key] = min(best.get(key, timing.seconds), timing.seconds)
                peak = max(peak, timing.peak_bytes * (side == "magcat"))
    same_answer(large.plain_output, large.magcat_output)
    rates, words = {}, {}
    for side in ("plain", "magcat"):
        short, long = best[side, small.records], best[side, large.records]
        rates[side] = (large.records - small.records) / (long - short)
        start_up = short - small.records / rates[side]
        words[side] = f"{rates[side]:,.0f}/s, start-up {start_up:.1f} s, {long:.1f} s in all"
    ratio = rates["magcat"] / rates["plain"]
    print(
        f"{name}, {large.records:,} records: {ratio:.1f}× "
        f"({'meets' if ratio >= target else 'MISSES'} {target:g}×)\n"
        f"  plain:  {words['plain']}\n"
        f"  magcat: {words['magcat']}, largest process {peak / 1e6:,.0f} MB",
        flush=True,
    )


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _peak_bytes(process: psutil.Process) -> int:
    """The kernel's own high-water mark, which no sampling can miss."""
    try:
        status = Path(f"/proc/{process.pid}/status").read_text()
    except OSError:
        return 0
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 if "VmHWM:" in status else 0
