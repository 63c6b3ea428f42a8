"""A recipe's text, as calls whose arguments are all checked."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from magcat.commands import COMMANDS
from magcat.errors import MagcatError, suggest
from magcat.files import Location
from magcat.recipe.repeating import Each
from magcat.runtime.options import paths_in
from magcat.runtime.steps import check_arguments
from magcat.runtime.toml_files import plain_keys, read_toml

OUTPUTS = ("to", "into")


@dataclass(frozen=True)
class Call:
    name: str
    function: Callable[..., Any]
    arguments: dict[str, Any]

    @property
    def outputs(self) -> list[Location]:
        return [path.resolve() for name, path in paths_in(self.arguments) if name in OUTPUTS]


def read_recipe(path: Location) -> list[Call]:
    calls: list[Call] = []
    tables, each = _contents(path)
    for number, table in enumerate(tables, 1):
        try:
            for repeat in each.steps(table):
                calls.append(_call(repeat, path.parent, calls))
        except MagcatError as error:
            raise MagcatError(f"{path}: step {number}: {error}") from error
    return calls


def _contents(path: Location) -> tuple[list[dict[str, Any]], Each]:
    if not path.is_file():
        raise MagcatError(f"{path}: no such recipe; `magcat init` copies a shipped one here")
    document = read_toml(path)
    tables, each = document.pop("step", None), document.pop("each", {})
    shared = document.pop("fetch", {})
    if not isinstance(shared, dict):
        raise MagcatError(f"{path}: [fetch], in single brackets, holds settings for every fetch")
    if document:
        stray = next(iter(document))
        hint = suggest(stray, ["step", "each", "fetch"])
        raise MagcatError(f"{path}: {stray!r} stands outside any [[step]] table; {hint}")
    if not tables or not isinstance(tables, list) or not all(isinstance(t, dict) for t in tables):
        raise MagcatError(f"{path}: a recipe is a list of [[step]] tables, in double brackets")
    try:
        tables = [plain_keys(table) for table in tables]
        tables = [plain_keys(shared) | t if _name(t) == "fetch" else t for t in tables]
        return tables, Each(each)
    except MagcatError as error:
        raise MagcatError(f"{path}: {error}") from error


def _name(table: dict[str, Any]) -> str:
    return ".".join(str(table.get("run")).lower().split())


def _call(table: dict[str, Any], folder: Location, earlier: list[Call]) -> Call:
    steps = [name for name, command in COMMANDS.items() if command.in_recipes]
    if "run" not in table:
        raise MagcatError('it needs a line such as run = "ingest"')
    name = _name(table)
    del table["run"]
    if name not in steps:
        raise MagcatError(f"there is no step {name!r}; {suggest(name, steps)}")
    function = COMMANDS[name].load()
    arguments = check_arguments(function, table, folder)
    for key in OUTPUTS:
        if mark := re.search(r"\{\w+\}", str(table.get(key))):
            raise MagcatError(f"{key} holds {mark[0]}, but [each] has no list of that name")
    if name != "ingest":  # whose raw files may be gone once they are in
        _check_inputs(arguments, earlier)
    return Call(name, function, arguments)


def _check_inputs(arguments: dict[str, Any], earlier: list[Call]) -> None:
    made = {path for call in earlier for path in call.outputs}
    for name, path in paths_in(arguments):
        if name not in OUTPUTS and not path.exists() and path.resolve() not in made:
            raise MagcatError(f"{name}: {path} does not exist, and no earlier step makes it")
