"""The tables inside a product description. docs/new-mission.md explains each key."""

import re
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from magcat.archive.units import are_alike, parse
from magcat.errors import suggest
from magcat.times import Time

TIME_PARTS = ("year", "day", "hour", "minute", "second")

OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Names = Annotated[tuple[str, ...], OneOrMore]
Identifier = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
Word = Annotated[str, Field(pattern=r"^[!-~]{1,60}$")]


def _storable(dtype: str) -> str:
    choices = ["float32", "float64"] + [f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32)]
    if dtype not in choices:
        raise ValueError(f"{dtype!r} is not a type; {suggest(dtype, choices)}")
    return dtype


def _unless_nan(fill: float | None) -> float | None:
    return None if fill is None or np.isnan(fill) else fill


class Section(BaseModel):
    """One table of the TOML."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggest(key, cls.model_fields)}")
        return given


class Origin(Section):
    """Where values are: a variable of a CEF or CDF, or a column of a text table."""

    source: Names = ()
    column: PositiveInt | None = None
    optional: bool = False
    unless_decimals: PositiveInt | None = None


class TimeDescription(Section):
    source: str = ""
    year: Origin | None = None
    day: Origin | None = None
    hour: Origin | None = None
    minute: Origin | None = None
    second: Origin | None = None
    tag: Literal["start", "centre", "center", "end", "range"] = "centre"

    @property
    def parts(self) -> dict[str, Origin]:
        return {part: origin for part in TIME_PARTS if (origin := getattr(self, part))}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.source) == bool(self.parts) or (self.parts and not self.year):
            raise ValueError("give either source, or year with day, hour, minute or second")
        if self.tag == "range" and not self.source:
            raise ValueError('tag = "range" needs a source')
        return self


class Dimension(Section):
    size: PositiveInt | None = None
    values: tuple[float, ...] = ()
    source: str = ""
    units: str = "1"
    description: str = ""

    @property
    def length(self) -> int:
        return self.size or len(self.values)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.size) == bool(self.values):
            raise ValueError("give either size or values")
        return self


class VariableDescription(Origin):
    units: str
    description: str
    dtype: Annotated[str, AfterValidator(_storable)] = "float32"
    dims: Names = ()
    weights: tuple[PositiveFloat, ...] = ()
    given_in: str = ""
    source_units: Names = ()
    fill: Annotated[float | None, AfterValidator(_unless_nan)] = None
    # Values beyond these are fills in every archive, whatever a file declares.
    minimum: float = -0.99e30
    maximum: float = 0.99e30
    scale: float = 1
    steps_per_unit: PositiveInt | None = None
    flag_values: dict[Word, int] = {}
    flag_masks: dict[Identifier, int] = {}

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if not self.source and not self.column:
            raise ValueError("give source (a variable of a CEF or CDF) or column (of a text file)")
        if not self.minimum <= self.maximum:
            raise ValueError("minimum is above maximum")
        if not 0 < abs(self.scale) < np.inf:
            raise ValueError("scale must be a number other than 0")
        if len({word.upper() for word in self.flag_values}) < len(self.flag_values):
            raise ValueError("flag_values spells one word twice")
        for value in self.flag_values.values() if "int" in self.dtype else ():
            if not np.iinfo(self.dtype).min <= value <= np.iinfo(self.dtype).max:
                raise ValueError(f"flag_values: {value} does not fit {self.dtype}")
        is_computed = self.scale != 1 or self.steps_per_unit or self.weights or self.given_in
        if np.dtype(self.dtype).kind != "f" and is_computed:
            raise ValueError("only floats can be scaled, weighted or converted")
        if self.weights and len(self.weights) != len(self.source):
            raise ValueError("give one weight a source")
        expected = self.given_in or self.units
        for spelling in self.source_units:
            if parse(spelling) and parse(expected) and not are_alike(spelling, expected):
                raise ValueError(
                    f"source_units: {spelling} is not a spelling of {expected}; "
                    "leave it out, and it is converted"
                )
        return self

    @property
    def is_stacked(self) -> bool:
        """Whether its sources are the steps of its first dimension."""
        return len(self.source) > 1 and not self.weights


class Circles(Section):
    """The titles of the two companion files, and the columns that define a circle."""

    poleward: str
    equatorward: str
    sectors: PositiveInt
    centre_angle: PositiveInt
    centre_colatitude: PositiveInt
    radius: PositiveInt
    merit: PositiveInt

    @property
    def origins(self) -> dict[str, Origin]:
        return {name: Origin(column=value) for name, value in self if isinstance(value, int)}


class Download(Section):
    """Where fetch finds a product. docs/downloading.md explains each key."""

    archive: Literal["csa", "spdf"]
    every: Literal["day", "month", "year"] = "day"
    paths: Names = ()
    start: Time
    stop: Time = None

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if bool(self.paths) != (self.archive == "spdf"):
            raise ValueError("give paths for spdf, and none for csa")
        fields = {"year": ["%Y"], "month": ["%Y", "%m"], "day": ["%Y", "%m", "%d"]}[self.every]
        for path in self.paths:
            if not re.fullmatch(r"\w[\w{}-]*/([\w{}%-]+/)*[\w{}%][\w{}%*.-]*", path, re.ASCII):
                raise ValueError(f"paths: {path!r} must be like folder/%Y/name_%Y%m%d_v*.cdf")
            if sorted(re.findall("%.?", path.rpartition("/")[2])) != sorted(fields):
                raise ValueError(f"paths: the file's name in {path!r} needs {''.join(fields)}")
        return self


class Grid(Section):
    low: PositiveFloat
    high: PositiveFloat
    bins: Annotated[int, Field(ge=2)]

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        return self


class Usable(Section):
    variable: str
    minimum: int | None = None
    clear_bits: PositiveInt | None = None


class Region(Section):
    name: str
    labels: Names


class Attrs(Section):
    """What the science steps read from a store."""

    instrument: str | None = None
    grid: Grid | None = None
    usable: Usable | None = None
    species: Literal["electron", "ion"] | None = None
    origin: str | None = None
    regions: list[Region] | None = None
    definition: str | None = None
    """The digest of a user's description, which ingest fills in."""


class CircleSettings(Section):
    max_merit: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    min_sectors: Annotated[int, Field(ge=0, le=24)]
    pole_inside: bool
