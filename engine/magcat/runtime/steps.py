"""A step is one typed function, from which the command line and recipes are derived."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any, get_args, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from magcat import devices
from magcat.errors import (
    IncompleteError,
    MagcatError,
    UnavailableError,
    explain,
    is_out_of_space,
    suggest,
)
from magcat.files import Location, S3Path, locate
from magcat.runtime.cluster import workforce
from magcat.runtime.options import OPTIONS, paths_in, requesting
from magcat.runtime.sizing import DryRun

# Each would quietly make a file or folder of that very name.
_MISTAKES_IN_PATHS = {
    r"[\\\x00-\x1f]": "separate folders with /, not with a backslash",
    r"^([A-Za-z]|file):$": "give a path on this machine, with no drive or scheme",
    r"^\$\{?\w+\}?$|^%\w+%$": "variables are not expanded here; write the path out",
    r"^\s|\s$": "remove the space around the name",
}


def step[Result](
    function: Callable[..., Result], shared: Sequence[str] = ()
) -> Callable[..., Result]:
    """Check and convert the arguments, provide the workers, and raise if any work failed."""
    signature = inspect.signature(function)

    @wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind_partial(*args).arguments
        if twice := given.keys() & kwargs.keys():
            raise MagcatError(f"{twice.pop()} is given twice")
        arguments = check_arguments(run, {**given, **kwargs})
        try:
            with _as_asked(arguments, shared):
                result = function(**{k: v for k, v in arguments.items() if k not in shared})
        except DryRun as stop:
            return stop.planned
        except OSError as error:
            if not is_out_of_space(error):
                raise
            where = error.filename or arguments.get("to", "the output")
            raise UnavailableError(
                f"{where}: no space is left for it, or for temporary files"
            ) from error
        if getattr(result, "failed", None):
            raise IncompleteError(str(result), result)
        return result

    _declare(run, signature, shared)
    return run


def step_with[Result](*shared: str) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """A step that also takes these of `OPTIONS`. The runtime acts on them, not the function."""
    return lambda function: step(function, shared)


def _declare(run: Any, own: inspect.Signature, shared: Sequence[str]) -> None:
    """Add the shared options to the signature and the docstring, where all interfaces look."""
    kind, options = inspect.Parameter.KEYWORD_ONLY, {name: OPTIONS[name] for name in shared}
    added = [
        inspect.Parameter(name, kind, default=option.default, annotation=option.hint)
        for name, option in options.items()
    ]
    run.__signature__ = own.replace(parameters=[*own.parameters.values(), *added])
    run.__annotations__ = run.__annotations__ | {each.name: each.annotation for each in added}
    helps = [f"{name}\n    {option.help}" for name, option in options.items()]
    run.__doc__ = "\n".join([inspect.cleandoc(run.__doc__ or ""), *helps])


@contextmanager
def _as_asked(arguments: dict[str, Any], shared: Sequence[str]) -> Iterator[None]:
    device = arguments.get("device") or (devices.chosen() if "device" in shared else "cpu")
    with (
        requesting(arguments),
        devices.using(device),
        workforce(arguments.get("workers"), arguments.get("cluster")) as force,
    ):
        if device == "cuda" and force.is_local:
            devices.accelerator()  # refuses now, rather than in each task
        yield


def check_arguments(
    function: Callable[..., Any], given: Mapping[str, Any], folder: Location = Path()
) -> dict[str, Any]:
    """The arguments in the types that `function` declares, with paths taken from `folder`."""
    parameters, checked = inspect.signature(function).parameters, {}
    for name, value in given.items():
        if name not in parameters:
            raise MagcatError(f"there is no setting {name!r}; {suggest(name, parameters)}")
        try:
            may_be_remote = _takes_s3(_hint(function, name))
            checked[name] = _located(_convert(function, name, value), folder, may_be_remote)
            if isinstance(value, str) and not value and any(paths_in({name: checked[name]})):
                raise MagcatError("the path is empty")
        except ValidationError as error:
            raise MagcatError(f"{name}: {explain(error)}, not {value!r}") from error
        except MagcatError as error:
            raise MagcatError(f"{name}: {error}") from error
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in given:
            raise MagcatError(f"{name} is required")
    return checked


def _convert(function: Callable[..., Any], name: str, value: Any) -> Any:
    adapter = _adapter(function, name)
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        if error.errors()[0]["type"] != "list_type" or isinstance(value, list):
            raise
        return adapter.validate_python([value])  # one value, where several may be given


@cache
def _adapter(function: Callable[..., Any], name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_hint(function, name), config=ConfigDict(coerce_numbers_to_str=True))


@cache
def _hint(function: Callable[..., Any], name: str) -> Any:
    return get_type_hints(function, include_extras=True)[name]


def _located(value: Any, folder: Location, may_be_remote: bool) -> Any:
    if isinstance(value, list):
        return [_located(item, folder, may_be_remote) for item in value]
    if not isinstance(value, Location):
        return value
    place = locate(value, folder)
    if not (may_be_remote or isinstance(place, Path)):
        raise MagcatError("must lie on a file system")
    if isinstance(value, Path) and isinstance(place, Path):
        _refuse_mistakes(value, place)
    return place


def _refuse_mistakes(typed: Path, place: Path) -> None:
    for name, path in zip(reversed(typed.parts), [place, *place.parents], strict=False):
        for pattern, advice in _MISTAKES_IN_PATHS.items():
            if re.search(pattern, name) and not path.exists():
                raise MagcatError(f"{str(typed)!r}: {advice}")


def _takes_s3(hint: Any) -> bool:
    return hint is S3Path or any(map(_takes_s3, get_args(hint)))
