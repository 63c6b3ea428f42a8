"""Plasma regions from electron distributions, after Bakrania et al. (2020).

A record passes through `screening`, `regridding` and `filling`, the `autoencoder` (run by
`reconstruction`), the `embedding`, `populations` (found by `mean_shift`), `outliers` and the
`mixture`, and ends in `intervals`. `fitting` fits those stages, and `labelling` runs them.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "train": "steps",
    "evaluate": "steps",
    "classify": "steps",
    "name": "steps",
    "RegionModel": "estimator",
    "Status": "catalog",
}

__all__ = ["RegionModel", "Status", "classify", "evaluate", "name", "train"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
