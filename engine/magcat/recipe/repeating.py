"""The `[each]` table, by which one step stands for several, such as one for each spacecraft."""

import re
from typing import Any

from magcat.errors import MagcatError

_MOST_VALUES = 1000


class Each:
    def __init__(self, table: Any) -> None:
        """`table` is the recipe's `[each]`, or empty."""
        if not isinstance(table, dict) or len(table) > 1:
            raise MagcatError('[each] takes one list, such as sc = ["C1", "C2"]')
        name, values = next(iter(table.items()), ("", []))
        self._name, self._values = name, _words(values)
        if name and not 0 < len(self._values) == len(set(self._values)) <= _MOST_VALUES:
            raise MagcatError(f"[each] {name} needs 1 to {_MOST_VALUES:,} different values")

    def steps(self, table: dict[str, Any]) -> list[dict[str, Any]]:
        """A step with the mark in its output is repeated. In any other, a list's entries are."""
        if not self._name:
            return [table]
        table = dict(table)
        only = {word.lower() for word in _words(table.pop("only", self._values))}
        values = [value for value in self._values if value.lower() in only]
        if self._is_marked(table.get("into", table.get("to"))):
            return [self._filled(table, [value]) for value in values]
        if single := [key for key, setting in table.items() if self._is_marked(setting)]:
            mark = f"{{{self._name}}}"
            raise MagcatError(f"{single[0]} holds {mark}, so it must be a list, or `to` must")
        return [self._filled(table, values)] if values else []

    def _filled(self, table: dict[str, Any], values: list[str]) -> dict[str, Any]:
        return {
            key: [made for entry in setting for made in self._copies(entry, values)]
            if isinstance(setting, list)
            else self._copies(setting, values)[0]
            for key, setting in table.items()
        }

    def _copies(self, entry: Any, values: list[str]) -> list[Any]:
        if not self._is_marked(entry):
            return [entry]
        return [value.join(self._around(entry)) for value in values]

    def _is_marked(self, entry: Any) -> bool:
        return isinstance(entry, str) and len(self._around(entry)) > 1

    def _around(self, text: str) -> list[str]:
        return re.split(rf"\{{\s*{re.escape(self._name)}\s*\}}", text, flags=re.IGNORECASE)


def _words(values: Any) -> list[str]:
    listed = values if isinstance(values, list) else str(values).split(",")
    return [str(value).strip() for value in listed]
