"""Run a reader over groups of files, so that a file that crashes it costs no other."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

from magcat.runtime import Failure, run_tasks


def read_groups[Item, Result](
    read: Callable[[list[Item]], Result], groups: Sequence[list[Item]], **options: Any
) -> Generator[tuple[list[Item], Result | Failure]]:
    """Like `run_tasks`, but the files of a group that crashes are tried one by one."""
    alone = []
    for group, outcome in run_tasks(read, groups, may_crash=True, **options):
        if isinstance(outcome, Failure) and outcome.crashed and len(group) > 1:
            alone += [[item] for item in group]
        else:
            yield group, outcome
    yield from run_tasks(read, alone, may_crash=True, **options)
