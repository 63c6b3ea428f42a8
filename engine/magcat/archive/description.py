"""What a product description may say. docs/new-mission.md explains each key."""

import re
from math import prod
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from magcat.archive.images.camera import Camera
from magcat.archive.kinds import Kind, lacking_for_kind
from magcat.archive.sections import (
    Attrs,
    Circles,
    CircleSettings,
    Dimension,
    Download,
    Identifier,
    Names,
    OneOrMore,
    Origin,
    Section,
    TimeDescription,
    VariableDescription,
)
from magcat.errors import MagcatError, explain
from magcat.times import DAY, Duration, duration_ns

# A mission's intervals are few, and in one partition a new version meets all that it overlaps.
_SPAN_OF_INTERVALS = 36_500 * DAY
_MOST_VALUES = 2**22


def _one_word(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name):
        raise ValueError(f"{name!r} must be one word of letters, digits and hyphens, like my-probe")
    return name


class Product(Section):
    """How to turn one kind of archive file into one kind of store."""

    name: Annotated[str, AfterValidator(_one_word)]
    description: str = ""
    kind: Kind = "series"
    datasets: Annotated[Names, Field(min_length=1)]
    spacecraft: Names = ()
    placeholders: dict[str, str] = {}
    columns: Annotated[tuple[PositiveInt, ...], OneOrMore] = ()
    span: Duration = "32d"
    cadence: Duration | None = None
    versions: bool = True
    preferred: str = ""
    companions: Names = ()
    credit: str = ""
    attrs: Attrs = Field(default_factory=Attrs)
    settings: dict[str, Any] = {}
    time: TimeDescription
    dimensions: dict[Identifier, Dimension] = {}
    variables: dict[Identifier, VariableDescription] = {}
    circles: Circles | None = None
    camera: Camera | None = None
    download: Annotated[Download | None, BeforeValidator(lambda table: table or None)] = None

    def with_settings(self, settings: dict[str, Any]) -> Product:
        """A copy in which these settings replace the description's."""
        try:
            return self.model_copy(update={"settings": self._checked(self.settings | settings)})
        except ValueError as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise MagcatError(f"settings of {self.name}: {cause}") from error

    def spacecraft_of(self, dataset: str) -> str | None:
        """The spacecraft of one of this product's datasets ("" if it has none), else None."""
        for spacecraft in self.spacecraft or ("",):
            if any(fold(self.spell(name, spacecraft)) == fold(dataset) for name in self.datasets):
                return spacecraft
        return None

    def precedence(self, dataset: str) -> tuple[int, ...]:
        """What goes before a file's version, so that the preferred dataset outranks the others."""
        return (int(fold(dataset) == fold(self.preferred)),) if self.preferred else ()

    def spell(self, pattern: str, spacecraft: str) -> str:
        """A name with its placeholders filled in."""
        for key, value in {**self.placeholders, "spacecraft": spacecraft}.items():
            pattern = pattern.replace(f"{{{key}}}", value)
        return pattern

    @property
    def has_intervals(self) -> bool:
        return self.time.tag == "range"

    @property
    def span_ns(self) -> int:
        return _SPAN_OF_INTERVALS if self.has_intervals else duration_ns(self.span)

    @property
    def cadence_ns(self) -> int:
        return duration_ns(self.cadence) if self.cadence else 0

    @property
    def shift(self) -> int:
        """Nanoseconds from a file's time tag to the centre of the measurement."""
        return {"start": 1, "end": -1}.get(self.time.tag, 0) * self.cadence_ns // 2

    def _checked(self, settings: dict[str, Any]) -> dict[str, Any]:
        if self.camera:
            return self.camera.checked(settings)
        if self.circles:
            return CircleSettings(**settings).model_dump()
        if settings:
            raise ValueError(f"unknown key {next(iter(settings))!r}; this product has no settings")
        return {}

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        self.settings.update(self._checked(self.settings))
        if self.span_ns < duration_ns("1min"):
            raise ValueError("span must be at least 1min")
        if self.time.tag in ("start", "end") and not self.cadence_ns:
            raise ValueError(f'time.tag = "{self.time.tag}" needs a cadence to find the centre')
        if bool(self.spacecraft) != all("{spacecraft}" in name for name in self.datasets):
            raise ValueError("list spacecraft, and write {spacecraft} in each dataset, or neither")
        if bool(self.variables or self.has_intervals) == bool(self.circles):
            raise ValueError("give either variables or circles")
        if self.circles and not (self.columns and "mlt" in self.dimensions):
            raise ValueError("circles need columns and dimensions.mlt")
        for name, variable in self.variables.items():
            self._check_shape(name, variable)
        if self.columns:
            self._check_columns()
        if self.attrs.usable and self.attrs.usable.variable not in self.variables:
            raise ValueError("attrs.usable.variable must name one of the variables")
        if lacking := lacking_for_kind(self):
            raise ValueError(f'kind = "{self.kind}" needs {", ".join(lacking)}')
        return self

    def _check_shape(self, name: str, variable: VariableDescription) -> None:
        if name in ("time", *["stop"] * self.has_intervals, *self.dimensions):
            raise ValueError(f"variables.{name}: that name belongs to a dimension")
        for dim in variable.dims:
            if dim not in self.dimensions:
                raise ValueError(f"variables.{name}.dims: there is no [dimensions.{dim}]")
        shape = [self.dimensions[dim].length for dim in variable.dims]
        if prod(shape) > _MOST_VALUES:
            raise ValueError(
                f"variables.{name}: past the limit of {_MOST_VALUES:,} values a record"
            )
        if variable.is_stacked and [len(variable.source)] != shape[:1]:
            raise ValueError(f"variables.{name}.source: give one name a step of the first dim")

    def _check_columns(self) -> None:
        if self.time.source or any(variable.dims for variable in self.variables.values()):
            raise ValueError("a text table has scalar variables, and its time starts from year")
        for name, origin in self.origins.items():
            if not origin.column or origin.column > min(self.columns):
                raise ValueError(f"{name} needs a column from 1 to {min(self.columns)}")
        # A table declares neither, and a guess would store fills as data or shift each record.
        for name, variable in self.variables.items():
            if not variable.model_fields_set & {"fill", "minimum", "maximum"}:
                raise ValueError(f"variables.{name} needs its fill, or fill = nan if it has none")
        if self.variables and "tag" not in self.time.model_fields_set:
            raise ValueError('time.tag must say if the times are the "start", "centre" or "end"')

    @property
    def origins(self) -> dict[str, Origin]:
        """All that is taken from a file, but for a time that is one variable."""
        parts = {f"time.{part}": origin for part, origin in self.time.parts.items()}
        return parts | (self.circles.origins if self.circles else dict(self.variables))


def fold(dataset: str) -> str:
    # The archive's ISTP deliveries turn "-" into "_".
    return dataset.strip().lower().replace("-", "_")
