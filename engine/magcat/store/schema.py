"""What a store holds: its variables, coordinates and time bins."""

from math import prod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

Batch = dict[str, np.ndarray]
"""Consecutive records by variable name. `time` is int64 nanoseconds since 1970, UTC."""

FileName = Annotated[str, Field(pattern=r"^[^./\x00][^/\x00]*$")]
"""It cannot lead out of its folder."""

_CHUNK_BYTES = 5 * 2**20
_MOST_CHUNK_ROWS = 2**16


class Record(BaseModel):
    """An immutable value that is stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Variable(Record):
    dtype: str
    dims: tuple[str, ...] = ()
    """The dimensions after time."""
    attrs: dict[str, Any] = {}
    part: str = ""
    """Variables of different parts come from companion files, and merge on their own."""
    absent: int = 0
    """An integer variable's value in rows that its part does not have. Floats get NaN."""
    hidden: bool = False
    """Bookkeeping: not shown to users, and no part of a partition's digest."""

    @property
    def fill(self) -> float:
        return np.nan if np.dtype(self.dtype).kind == "f" else self.absent


class Coordinate(Record):
    values: tuple[float, ...]
    dtype: str = "float32"
    attrs: dict[str, Any] = {}


def _instant(description: str) -> Variable:
    clock = {"units": "nanoseconds since 1970-01-01", "calendar": "proleptic_gregorian"}
    return Variable(dtype="int64", attrs=clock | {"description": description})


TIME = _instant("UTC at the centre of the measurement")
START = _instant("UTC at which the interval starts")
STOP = _instant("UTC before which the interval stops")


class Schema(Record):
    kind: str
    """Such as `distributions`, `omni` or `region_catalog`."""
    product: str
    spacecraft: str = ""
    synthetic: bool = False
    shape: Literal["series", "intervals"] = "series"
    """An interval runs from its `time` to before its variable `stop`."""
    span: Annotated[int, Field(gt=0, lt=2**63)]
    """Length in nanoseconds of the time bins, which count from 1970."""
    variables: dict[FileName, Variable]
    """All but `time`."""
    sizes: dict[str, Annotated[int, Field(ge=0, lt=2**31)]] = {}
    """The length of every dimension but time."""
    coords: dict[FileName, Coordinate] = {}
    attrs: dict[str, Any] = {}

    @property
    def columns(self) -> dict[str, Variable]:
        return {"time": START if self.has_intervals else TIME, **self.variables}

    @property
    def has_intervals(self) -> bool:
        return self.shape == "intervals"

    @property
    def visible(self) -> list[str]:
        return [name for name, variable in self.variables.items() if not variable.hidden]

    @property
    def title(self) -> str:
        words = ["synthetic" * self.synthetic, self.spacecraft, self.product]
        return " ".join(filter(None, words))

    @property
    def dataset_attrs(self) -> dict[str, Any]:
        identity = self.model_dump(include={"kind", "product", "spacecraft", "synthetic"})
        return {**self.attrs, "title": self.title, **identity}

    @property
    def chunk_rows(self) -> int:
        row_bytes = sum(
            prod(self.row_shape(name)) * np.dtype(variable.dtype).itemsize
            for name, variable in self.columns.items()
        )
        return min(1 << (max(_CHUNK_BYTES // row_bytes, 1).bit_length() - 1), _MOST_CHUNK_ROWS)

    def row_shape(self, name: str) -> tuple[int, ...]:
        return tuple(self.sizes[dim] for dim in self.columns[name].dims)

    def empty(self, name: str, rows: int) -> np.ndarray:
        return np.empty((rows, *self.row_shape(name)), self.columns[name].dtype)

    def span_of(self, time: int) -> int:
        """The start of the time bin that holds `time`."""
        return int(time) // self.span * self.span
