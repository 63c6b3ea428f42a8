"""A progress bar on standard error, with rate and time left; in a log file, a line now and then."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, Task, TextColumn, TimeRemainingColumn
from rich.text import Text

_LOG_EVERY_SECONDS = 30


class _Rate(ProgressColumn):
    def render(self, task: Task) -> Text:
        rate = task.completed / task.elapsed if task.elapsed else 0
        decimals = 0 if rate >= 10 else 2
        return Text(f"{task.percentage:3.0f}%  {rate:,.{decimals}f} {task.fields['unit']}/s")


@contextmanager
def progress_bar(label: str, total: float, unit: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with each amount done. With no label, nothing is shown."""
    console = Console(stderr=True, quiet=not label)
    if console.is_jupyter and not find_spec("ipywidgets"):  # without which rich draws nothing there
        console = Console(stderr=True, quiet=not label, force_jupyter=False, force_terminal=False)
    is_live = bool(label) and (console.is_terminal or console.is_jupyter)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(24),
        _Rate(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
        speed_estimate_period=300,
        auto_refresh=is_live,
        refresh_per_second=4,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task(label, total=total, unit=unit)
    logged = time.monotonic()

    def advance(amount: float) -> None:
        nonlocal logged
        bar.advance(task, amount)
        if not is_live and time.monotonic() - logged > _LOG_EVERY_SECONDS:
            console.print(bar.get_renderable())
            logged = time.monotonic()

    with bar:
        yield advance
        bar.stop_task(task)
