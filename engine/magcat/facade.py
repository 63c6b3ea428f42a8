"""A package's public names, each imported on first use, so that a process loads what it needs."""

import sys
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from magcat.commands import COMMANDS


def expose(package: str, **homes: str) -> list[str]:
    """Give a package its steps and the objects at these homes, and list their names."""
    for name, command in COMMANDS.items():
        parent, _, step = f"magcat.{name}".rpartition(".")
        if parent == package:
            homes[step] = command.home

    class Facade(ModuleType):
        # Not __getattr__: once imported, the folder `export` would hide the function `export`.
        def __getattribute__(self, name: str) -> Any:
            return resolve_name(homes[name]) if name in homes else super().__getattribute__(name)

        def __dir__(self) -> list[str]:
            return self.__all__

    sys.modules[package].__class__ = Facade
    return list(homes)
