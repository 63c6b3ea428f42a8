"""Check a CEF or CDF against its product's description, and turn its records into batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from magcat.archive.description import Product
from magcat.archive.formats import clocks
from magcat.archive.formats.document import Columns, Declaration, Document
from magcat.archive.intervals import coded, from_ranges
from magcat.archive.rescaling import Rescaling, rescaling
from magcat.archive.sections import Dimension, Origin
from magcat.archive.values import clean, finished
from magcat.errors import MagcatError
from magcat.store.schema import Batch


@dataclass(frozen=True)
class _Source:
    declared: Declaration
    order: tuple[int, ...]
    """The file's axis for each of the description's."""
    constant: np.ndarray | None
    rescaling: Rescaling | None
    """None for a part of the time."""

    def stored(self, columns: Columns, batch: Batch, before: int) -> np.ndarray:
        """Its values as a store keeps them. `batch` holds what has been converted so far."""
        assert self.rescaling
        name, variable = self.declared.name, self.rescaling.variable
        raw = self.values(columns, len(batch["time"]))
        if self.declared.kind == "text":
            return coded(name, raw, variable, before)
        values = clean(name, raw, variable, self.declared.fill, self.declared.pad)
        if self.rescaling.power:
            return self.rescaling.as_energy_flux(values, batch["energy"])
        return values

    def values(self, columns: Columns, rows: int) -> np.ndarray:
        if self.constant is None:
            raw = columns[self.declared.name]
        else:
            raw = np.repeat(self.constant[np.newaxis], rows, axis=0)
        return raw.transpose(0, *(axis + 1 for axis in self.order))


class Conversion:
    """The variables of one CEF or CDF that a product needs, checked before any record is read."""

    def __init__(self, document: Document, product: Product, spacecraft: str) -> None:
        self._document = document
        self._product = product
        self._spacecraft = spacecraft
        self._time = self._require(product.time.source, "time") if product.time.source else None
        shape, words = ((2,), "a start and a stop") if product.has_intervals else ((), "one time")
        if self._time and (self._time.shape != shape or not self._time.varies):
            raise MagcatError(f"{self._time.name} is not {words} a record")
        self._sources = {name: self._bind(name, origin) for name, origin in product.origins.items()}
        self._axes = {
            found.name: dim
            for dim in product.dimensions.values()
            if dim.values and dim.source and (found := self._require(dim.source, "number"))
        }

    def batches(self) -> Iterator[Batch]:
        sources = [source for bound in self._sources.values() for source in bound]
        names = [source.declared.name for source in sources if source.constant is None]
        shared = {name for name in names if names.count(name) > 1}
        for name, dim in self._axes.items():
            if self._document.variables[name].varies:
                names.append(name)
            else:
                _check_axis(name, self._document.constant(name), dim)
        names = list(dict.fromkeys([self._time.name, *names] if self._time else names))
        before = 0
        for columns in self._document.records(names, self._product.shift):
            for name in self._axes.keys() & columns.keys():
                _check_axis(name, columns[name], self._axes[name])
            for name in shared:  # Cleaning then works on copies.
                columns[name].flags.writeable = False
            yield from finished(self._convert(columns, before), self._product)
            before += len(columns[names[0]])

    def _convert(self, columns: Columns, before: int) -> Batch:
        rows = len(next(iter(columns.values())))
        if self._time and self._product.has_intervals:
            batch = from_ranges(columns[self._time.name], before)
        elif self._time:
            batch = {"time": columns[self._time.name]}
        else:
            parts = {
                part: self._sources[f"time.{part}"][0].values(columns, rows)
                for part in self._product.time.parts
            }
            batch = {"time": clocks.from_parts(parts, self._product.shift)}
        # The energies come first, since a flux may need them.
        for name in sorted(self._product.variables, key=lambda name: name != "energy"):
            variable = self._product.variables[name]
            layers = [source.stored(columns, batch, before) for source in self._sources[name]]
            if layers and variable.weights:
                batch[name] = np.average(layers, 0, variable.weights).astype(variable.dtype)
            elif layers:
                batch[name] = np.stack(layers, axis=1) if len(layers) > 1 else layers[0]
        return batch

    def _bind(self, name: str, origin: Origin) -> list[_Source]:
        if not origin.source:
            raise MagcatError(f"{self._product.name} gives no source for {name} in a CEF or CDF")
        if origin.optional and not all(map(self._find, origin.source)):
            return []
        variable = self._product.variables.get(name)
        dims = variable.dims[variable.is_stacked :] if variable else ()
        sources = []
        for pattern in origin.source:
            found = self._find(pattern)
            is_worded = found and found.kind == "text" and variable and variable.flag_values
            found = self._require(pattern, "text" if is_worded else "number")
            units = rescaling(found.name, found.units, self._product, name) if variable else None
            constant = None if found.varies else self._document.constant(found.name)
            sources.append(_Source(found, self._axis_order(found, dims), constant, units))
        return sources

    def _axis_order(self, found: Declaration, dims: tuple[str, ...]) -> tuple[int, ...]:
        """By the variables that label the axes, or else as described; the sizes must agree."""
        described = [self._product.dimensions[dim] for dim in dims]
        labels = [self._find(label) for label in found.axes[: len(found.shape)]]
        own = [self._find(dim.source) for dim in described]
        named = {
            axis: labels.index(label) for axis, label in enumerate(own) if label and label in labels
        }
        others = (axis for axis in range(len(dims)) if axis not in named.values())
        order = tuple(named[axis] if axis in named else next(others) for axis in range(len(dims)))
        wanted = tuple(dim.length for dim in described)
        if len(found.shape) != len(dims) or tuple(found.shape[axis] for axis in order) != wanted:
            expected = " × ".join(f"{size} {dim}" for size, dim in zip(wanted, dims, strict=True))
            raise MagcatError(
                f"{found.name} has {' × '.join(map(str, found.shape)) or 1} values a record, "
                f"which do not match {expected or 'a scalar'} as {self._product.name} describes"
            )
        for label, axis in zip(own, order, strict=True):
            if label and labels[axis] not in (None, label):
                raise MagcatError(f"{found.name} runs along {found.axes[axis]}, not {label.name}")
        return order

    def _require(self, pattern: str, kind: str) -> Declaration:
        found = self._find(pattern)
        if not found:
            name = self._product.spell(pattern, self._spacecraft)
            raise MagcatError(f"it has no variable {name}, which {self._product.name} needs")
        if found.kind != kind:
            raise MagcatError(f"{found.name} does not hold {kind}s")
        return found

    def _find(self, pattern: str) -> Declaration | None:
        """By its exact name, or in any case and without the Cluster archive's `__DATASET`."""
        name = self._product.spell(pattern, self._spacecraft)
        variables = self._document.variables
        alike = (
            found
            for known, found in variables.items()
            if name and name.lower() in (known.lower(), known.partition("__")[0].lower())
        )
        # Its CDFs keep a vector's labels in `NAME__DATASET_LABEL_1`.
        return variables.get(name) or min(alike, key=lambda found: len(found.name), default=None)


def _check_axis(name: str, values: np.ndarray, dim: Dimension) -> None:
    if values.shape[-1:] != (dim.length,) or not np.allclose(values, dim.values, rtol=1e-4):
        described = ", ".join(f"{value:g}" for value in dim.values)
        raise MagcatError(f"{name} does not hold the described values {described}")
