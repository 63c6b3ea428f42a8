"""The command line: arguments in, one step called, its result printed."""

import atexit
import gc
import io
import os
import re
import signal
import sys
from typing import Any, Literal, get_args, get_origin

from cyclopts import App, CoercionError, CycloptsError, Parameter, ValidationError
lazy import pydantic
lazy from pydantic_core import to_json

from magcat.commands import COMMANDS, GROUPS
from magcat.errors import IncompleteError, MagcatError, UnavailableError, explain
from magcat.version import __version__

_REFUSED, _MISTYPED, _INTERRUPTED = 1, 2, 130
_DATE = re.compile(r"(--[\w-]+=)?\d{4}[-/.][\d/.-]+")
_CLOCK = re.compile(r"\d\d?:\d\d[\d:.+-]*Z?")


def _application() -> App:
    app = App(
        name="magcat",
        help="Catalogs of plasma regions and of the auroral oval, from mission archives.",
        help_epilogue="Add `--json` to any command to print its result for a script.",
        version=__version__,
        default_parameter=Parameter(negative_iterable=()),
    )
    for place, (name, command) in enumerate(COMMANDS.items()):
        group, _, verb = name.rpartition(".")
        if group and group not in app:
            app.command(App(name=group, help=GROUPS[group], sort_key=place))
        parent = app[group] if group else app
        parent.command(command.home, name=verb, help=command.summary, sort_key=place)
    return app


def main() -> int:
    words = _with_whole_times([word for word in sys.argv[1:] if word != "--json"])
    as_json = "--json" in sys.argv[1:]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop the workers too
    atexit.register(gc.freeze)  # collecting the libraries' objects would take a third of a second
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may be in any encoding
    try:
        function, bound, _ = _application().parse_args(
            words, exit_on_error=False, print_error=False
        )
        _show(function(*bound.args, **bound.kwargs), as_json)
    except CycloptsError as error:
        return _complain(_one_line(error), _MISTYPED)
    except IncompleteError as error:
        _show(error.result, as_json)
        return _complain(f"some work failed: {', '.join(error.result.failed)}", _REFUSED)
    except (MagcatError, OSError) as error:
        return _complain(str(error), _REFUSED)
    except UnavailableError as error:
        return _complain(f"{error}; finished work is kept, and a rerun goes on", _REFUSED)
    except KeyboardInterrupt:
        return _complain("stopped; finished work is kept, and a rerun goes on", _INTERRUPTED)
    return 0


def _with_whole_times(words: list[str]) -> list[str]:
    """`--start 2003-08-01 12:00` needs no quotes."""
    joined = words[:1]
    for word in words[1:]:
        if _CLOCK.fullmatch(word) and _DATE.fullmatch(joined[-1]):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


def _one_line(error: CycloptsError) -> str:
    if isinstance(error, ValidationError) and isinstance(error.__cause__, pydantic.ValidationError):
        error.exception_message = explain(error.__cause__)
    if isinstance(error, CoercionError) and error.token and not error.msg:
        wanted = " or ".join(_in_words(error.target_type))
        error.msg = f"give {wanted}, not {error.token.value!r}" if wanted else None
    return str(error)


def _in_words(hint: Any) -> list[str]:
    """What a number, or a union with one, may be. Cyclopts would print the Python type."""
    kinds = {int: "a whole number", float: "a number"}
    parts = get_args(hint) or (hint,)
    numbers = [kinds[part] for part in parts if part in kinds]
    words = [word for part in parts if get_origin(part) is Literal for word in get_args(part)]
    return numbers and numbers + words


def _show(result: Any, as_json: bool) -> None:
    if result is None:
        return
    if as_json:
        result = to_json(result, indent=2, inf_nan_mode="null", fallback=str).decode()
    try:
        print(result, flush=True)
    except BrokenPipeError:  # as from `head`; Python would complain again as it ends
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _complain(message: str, status: int) -> int:
    print(f"magcat: {message}", file=sys.stderr)
    return status
