"""Gather finished work into commits, so that a thousand workers do not mean a thousand a second."""

import time
from collections.abc import Iterable, Iterator

_COMMIT_EVERY_SECONDS = 1.0


def in_rounds[Item](items: Iterable[Item]) -> Iterator[list[Item]]:
    """The first item at once, then whatever has arrived, at most once a second."""
    held: list[Item] = []
    due, arrivals = 0.0, iter(items)
    while True:
        try:
            held.append(next(arrivals))
        except BaseException as end:  # Ctrl-C too: what has finished is kept
            if held:
                yield held
            if isinstance(end, StopIteration):
                return
            raise
        if time.monotonic() >= due:
            yield held
            held, due = [], time.monotonic() + _COMMIT_EVERY_SECONDS
