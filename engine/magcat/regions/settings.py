"""The method's settings and presets, kept where reading them loads no numerical library."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from magcat.errors import MagcatError, explain

SAMPLES = 55_000
LEAST_RECORDS = 1_000
MOST_POPULATIONS = 100
CODES = 32
COMPONENTS = 3
BANDWIDTH = 0.23
MIN_POPULATION = 90
POTENTIAL_FACTOR = 1.19
"""Cluster's probes read the potential too low (Cully et al. 2007, as used by Bakrania et al.)."""

Preset = Literal["default", "paper"]
PotentialFactor = Annotated[float, Field(gt=0, le=2)]
Scaling = Literal["log", "linear"]
Optimiser = Literal["adam", "adadelta"]
Epochs = Annotated[int, Field(ge=1, le=10_000)] | Literal["auto"]
Validation = Literal["stretches", "last"]
OneIn = Annotated[int, Field(ge=2, le=50)]
PcaOf = Literal["reconstruction", "codes", "flux"]
Kernel = Literal["gaussian", "flat"]
Bandwidth = Annotated[float, Field(gt=0, le=1000)]
BandwidthUnit = Literal["radius", "absolute"]
MinPopulation = Annotated[int, Field(ge=1)]
Populations = Annotated[int, Field(ge=1, le=MOST_POPULATIONS)]
Assignment = Literal["mode", "ward"]
Outliers = Literal["error", "error-or-distance"]
Percentile = Annotated[float, Field(ge=50, le=100)]
Mixture = Literal["members", "em"]


class Method(BaseModel):
    """Every choice between the measured flux and a label, in order. `train` explains each."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    potential_factor: PotentialFactor = POTENTIAL_FACTOR
    scale_flux: bool = True
    scaling: Scaling = "log"
    centre: bool = True
    optimiser: Optimiser = "adam"
    epochs: Epochs = "auto"
    validation: Validation = "stretches"
    validation_one_in: OneIn = 6
    pca_of: PcaOf = "reconstruction"
    kernel: Kernel = "gaussian"
    bandwidth: Bandwidth = BANDWIDTH
    bandwidth_unit: BandwidthUnit = "radius"
    min_population: MinPopulation = MIN_POPULATION
    populations: Populations | None = None
    assignment: Assignment = "mode"
    outliers: Outliers = "error-or-distance"
    outlier_percentile: Percentile = 99.95
    mixture: Mixture = "members"

    def plain_pca(self, populations: int) -> Self:
        """The baseline of a model with so many populations: the same method with no autoencoder.

        A bandwidth in the units of the codes means nothing in those of the flux, so the baseline
        is then given the model's number of populations. Its outliers are scored like any other
        record, so it needs no map of distances.
        """
        changes: dict[str, Any] = {"pca_of": "flux", "outliers": "error"}
        if self.bandwidth_unit == "absolute" and self.pca_of == "codes":
            changes |= {
                "populations": populations,
                "bandwidth": BANDWIDTH,
                "bandwidth_unit": "radius",
            }
        return self.model_copy(update=changes)

    @property
    def has_codes(self) -> bool:
        return self.pca_of != "flux"

    @property
    def error_units(self) -> str:
        """Linear flux is a share of the sample's greatest."""
        return "dex" if self.scaling == "log" else "1"

    @property
    def embedding_units(self) -> str:
        return "1" if self.pca_of == "codes" else self.error_units

    @property
    def embedding_description(self) -> str:
        return f"Principal components of the {self.pca_of}"


PRESETS: dict[str, Method] = {
    "default": Method(),
    "paper": Method(
        scale_flux=False,
        scaling="linear",
        centre=False,
        optimiser="adadelta",
        epochs=500,
        validation="last",
        validation_one_in=12,
        pca_of="codes",
        kernel="flat",
        bandwidth=1,
        bandwidth_unit="absolute",
        min_population=1,
        assignment="ward",
        outliers="error",
        mixture="em",
    ),
}


def choose_method(preset: Preset = "default", **options: Any) -> Method:
    """A preset, changed by those options that are not None."""
    if preset not in PRESETS:
        raise MagcatError(f"there is no preset {preset!r}; choose {' or '.join(PRESETS)}")
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Method(**PRESETS[preset].model_dump() | given)
    except ValidationError as error:
        raise MagcatError(explain(error)) from error


def potential_factor_of(spacecraft: Iterable[str]) -> float:
    """The factor corrects Cluster's probes, and would spoil any other mission's potential."""
    return POTENTIAL_FACTOR if set(spacecraft) <= {"C1", "C2", "C3", "C4"} else 1.0


def method_of(settings: Mapping[str, Any]) -> Method:
    """The method among a model's settings."""
    return Method(**{name: settings[name] for name in Method.model_fields if name in settings})
