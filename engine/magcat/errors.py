"""The errors that magcat raises on purpose."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

lazy from pydantic import ValidationError


class MagcatError(Exception):
    """Bad input or a refused request. The message is written for the user."""


class DamagedError(MagcatError):
    """Stored bytes are missing or differ from what was written."""


class UnavailableError(Exception):
    """The storage is full or out of reach, so a run stops, and can go on later.

    It is no MagcatError, since no file or partition is to blame, and the next would fail too.
    """


class IncompleteError(MagcatError):
    """A step did what it could, but some of its work failed. `result` tells both."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


def is_out_of_space(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a mistyped name: the nearest choice, or all of them."""
    choices = sorted(choices)
    nearest = get_close_matches(word, choices, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(choices)}"


def explain(error: ValidationError) -> str:
    """A validation error in one line."""
    causes = (
        f"{_setting(fault['loc'])}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
        for fault in error.errors()
    )
    return "; ".join(dict.fromkeys(causes))


def _setting(place: tuple[int | str, ...]) -> str:
    """Without the members of a union, which pydantic names by their schemas."""
    return ".".join(str(part) for part in place if "[" not in str(part))
