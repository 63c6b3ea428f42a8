"""The auroral oval's two boundaries: from images, from the solar wind and from earlier boundaries.

`geolocation` and `extraction` find them in images. `default` is magcat's own model, `methods` has
the paper's and the baselines, and `experiments` compares them. Every model learns from `frames`
and `omni`, records its `scores` and its `card`, and gives the `curves` of a `catalog`. Only `steps`
and `located` touch stores.
"""

import sys
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from magcat.commands import COMMANDS

_HOMES = {
    "OvalModel": "magcat.oval.default.estimator:OvalModel",
    "PresetModel": "magcat.oval.methods.estimator:PresetModel",
    "Status": "magcat.oval.status:Status",
    **{name[5:]: command.home for name, command in COMMANDS.items() if name.startswith("oval.")},
}

__all__ = list(_HOMES)


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return resolve_name(_HOMES[name])

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the folder `experiments` would otherwise hide the function `experiments`.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
