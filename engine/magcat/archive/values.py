"""Turn a file's numbers into a store's: fills to missing, then scale and type."""

from collections.abc import Iterator

import numpy as np

from magcat.archive.description import Product
from magcat.archive.formats import clocks
from magcat.archive.sections import VariableDescription
from magcat.errors import MagcatError
from magcat.store.schema import Batch

# Values cleaned at once: few enough that every pass after the first finds them in cache.
_TILE = 2**16


def missing_value(dtype: str) -> float:
    kind = np.dtype(dtype).kind
    return np.nan if kind == "f" else -1 if kind == "i" else np.iinfo(dtype).max


def clean(
    name: str, raw: np.ndarray, variable: VariableDescription, *declared_fills: float | None
) -> np.ndarray:
    """May change `raw`, and may return it."""
    # Flags and counts declare 0, their normal value, as the fill.
    fills = {fill for fill in (variable.fill, *filter(None, declared_fills)) if fill is not None}
    with np.errstate(over="ignore", invalid="ignore"):
        if np.dtype(variable.dtype).kind == "f":
            return _floats(raw, variable, fills)
        return _integers(name, raw, variable, fills)


def finished(batch: Batch, product: Product) -> Iterator[Batch]:
    """With the optional variables that the file lacks, and without records that have no time."""
    has_time = batch["time"] != clocks.NO_TIME
    for name in product.variables.keys() - batch.keys():
        variable = product.variables[name]
        shape = [product.dimensions[dim].length for dim in variable.dims]
        batch[name] = np.full(
            (len(has_time), *shape), missing_value(variable.dtype), variable.dtype
        )
    if not has_time.all():
        batch = {name: values[has_time] for name, values in batch.items()}
    if has_time.any():
        yield batch


def _floats(raw: np.ndarray, variable: VariableDescription, fills: set[float]) -> np.ndarray:
    values = np.require(raw, variable.dtype, ["C", "W"])
    number = values.dtype.type
    # A fill is matched as the file stores it, whatever precision it was declared in.
    stored = raw.dtype.type if raw.dtype.kind == "f" else np.float64
    inside = {
        number(stored(fill)) for fill in fills if variable.minimum <= fill <= variable.maximum
    }
    flat = values.reshape(-1)
    for first in range(0, len(flat), _TILE):
        tile = flat[first : first + _TILE]
        is_value = tile >= number(variable.minimum)
        is_value &= tile <= number(variable.maximum)
        for fill in inside:
            is_value &= tile != fill
        if variable.steps_per_unit:
            steps = variable.steps_per_unit
            tile[:] = np.rint(tile * (variable.scale * steps)) / steps
        elif variable.scale != 1:
            tile[:] = tile * np.float64(variable.scale)
        if not is_value.all():
            np.putmask(tile, ~is_value, np.nan)
    return values


def _integers(
    name: str, raw: np.ndarray, variable: VariableDescription, fills: set[float]
) -> np.ndarray:
    is_value = (raw >= variable.minimum) & (raw <= variable.maximum)
    for fill in fills:
        is_value &= raw != fill
    values = raw.astype(variable.dtype, order="C")
    if (changed := is_value & (values != raw)).any():
        raise MagcatError(f"{name} holds {raw[changed][0]:g}, which does not fit {variable.dtype}")
    values[~is_value] = missing_value(variable.dtype)
    return values
