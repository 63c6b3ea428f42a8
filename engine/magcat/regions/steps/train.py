"""The step that trains a region model on stores."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from magcat.errors import MagcatError
from magcat.files import Location, scratch_folder
from magcat.modelfile import ModelFile, kept_model, save_model
from magcat.regions import settings as choices
from magcat.regions.compatibility import instrument_of
from magcat.regions.results import Trained
from magcat.regions.steps.inputs import KIND
from magcat.runtime import ON_WORKERS, step_with
from magcat.times import MINUTE, Duration, Range, Time, duration_ns, iso, time_range
lazy from magcat.regions.drawing import Eligibility, draw_sample
lazy from magcat.regions.fitting import fit_method
lazy from magcat.regions.regridding import Grid
lazy from magcat.regions.steps.cluster_pca import pca_for
lazy from magcat.regions.steps.scratch import scratch_array
lazy from magcat.regions.steps.sources import Sources, read_pieces, run_checks
lazy from magcat.regions.training import cross_validate, model_contents
lazy from magcat.runtime.progress import progress_bar

FOLDS, SEEDS = 4, 3
PAPER_INTERVAL = "1h"


@step_with(*ON_WORKERS, "device")
def train(
    stores: Annotated[list[Location], Field(min_length=1)],
    *,
    to: Location,
    preset: choices.Preset = "default",
    reference: list[Location] | None = None,
    potential: list[Location] | None = None,
    position: list[Location] | None = None,
    field: list[Location] | None = None,
    moments: list[Location] | None = None,
    start: Time = None,
    stop: Time = None,
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0,
    samples: Annotated[int, Field(ge=choices.LEAST_RECORDS)] = choices.SAMPLES,
    sample_from: Literal["all", "reference"] | None = None,
    min_interval: Duration | None = None,
    folds: Annotated[int, Field(ge=0, le=50)] | None = None,
    seeds: Annotated[int, Field(ge=1, le=50)] | None = None,
    potential_factor: choices.PotentialFactor | None = None,
    scale_flux: bool | None = None,
    scaling: choices.Scaling | None = None,
    centre: bool | None = None,
    optimiser: choices.Optimiser | None = None,
    epochs: choices.Epochs | None = None,
    validation: choices.Validation | None = None,
    validation_one_in: choices.OneIn | None = None,
    pca_of: choices.PcaOf | None = None,
    kernel: choices.Kernel | None = None,
    bandwidth: choices.Bandwidth | None = None,
    bandwidth_unit: choices.BandwidthUnit | None = None,
    min_population: choices.MinPopulation | None = None,
    populations: choices.Populations | None = None,
    assignment: choices.Assignment | None = None,
    outliers: choices.Outliers | None = None,
    outlier_percentile: choices.Percentile | None = None,
    mixture: choices.Mixture | None = None,
    retrain: bool = False,
) -> Trained:
    """Find the plasma populations in electron distributions, and save them as a model.

    The options from `potential_factor` to `mixture` each change one choice of the preset.

    Parameters
    ----------
    stores
        Stores of distributions from one instrument, on any number of spacecraft.
    to
        The model file.
    preset
        "paper" is Bakrania et al. (2020) as published.
    reference
        An ECLAT or GRMB store for each spacecraft, or one CSV of intervals. It gives the
        populations their regions, and the method is scored against it on days held out.
    potential
        A store of the spacecraft potential for each spacecraft.
    position
        A store of the position for each spacecraft, so that the model knows its domain.
    field
        A store of the magnetic field for each spacecraft. It may give the position too.
    moments
        Stores of ion and of electron moments for each spacecraft.
    start
        Train from this time (UTC).
    stop
        Train up to this time, which is excluded.
    seed
        Seeds the sample and the network.
    samples
        The most records to train on, drawn from the whole period.
    sample_from
        All records, or those that the reference gives a region. The latter is the default for
        ECLAT and for the paper's preset.
    min_interval
        Sample only from the reference's stays of this long in one region: 1h in the paper.
    folds
        Hold out the days in so many turns: 4 with a reference, else 0, which is none.
    seeds
        Compare so many seeds, the model's own among them: 3 with a reference, else 1.
    potential_factor
        Multiplies the measured potential. By default 1.19 on Cluster, and otherwise 1.
    scale_flux
        Correct the flux for the potential, as well as the energy.
    scaling
        Whether the logarithm of the flux, or the flux itself, is scaled to 0–1.
    centre
        Take the mean record from the network's input, and start its output there.
    optimiser
        Trains the network.
    epochs
        Passes over the sample, or "auto" to stop when the validation loss levels off.
    validation
        Validate the network on stretches from all over the sample, or on its last records.
    validation_one_in
        One sampled record in so many validates the network.
    pca_of
        What is reduced to three components. With "flux" there is no autoencoder.
    kernel
        Of the mean shift.
    bandwidth
        Of the mean shift. Less finds more populations.
    bandwidth_unit
        The embedding's RMS radius, or the embedding's own units.
    min_population
        The fewest sampled records for which a mode of the mean shift counts.
    populations
        How many populations to make. By default, as many as the mean shift finds.
    assignment
        A record takes the nearest mode, or the Ward cluster of the nearest sampled record.
    outliers
        Flag records by reconstruction error alone, or also when far from the whole sample.
    outlier_percentile
        The percentile of the sample's reconstruction error above which a record is an outlier.
    mixture
        Fit each Gaussian to its population's members, or go on by expectation-maximisation.
    retrain
        Replace an existing model, which is otherwise kept.
    """
    options = {name: value for name, value in locals().items() if name in _METHOD_OPTIONS}
    wanted = time_range(start, stop)
    if folds == 1:
        raise MagcatError("folds: one fold leaves nothing to train on; give 2 or more, or 0")
    sources = Sources(
        stores, reference, potential=potential, position=position, field=field, moments=moments
    )
    if potential and potential_factor is None:
        options["potential_factor"] = choices.potential_factor_of(sources.spacecraft)
    method = choices.choose_method(preset, **options)
    settings = {
        **instrument_of(sources.data[0]),
        "spacecraft": sorted(set(sources.spacecraft)),
        "synthetic": sources.synthetic,
        "start": start and iso(wanted[0]),
        "stop": stop and iso(wanted[1]),
        "potential": bool(potential),
        "context": sorted(sources.companions[0].keys() - {"potential"}),
        "reference": sources.origin,
        "seed": seed,
        "samples": samples,
        **_sample_rule(preset, sources.origin, sample_from, min_interval),
        "folds": (FOLDS if reference else 0) if folds is None else folds,
        "seeds": seeds or (SEEDS if reference else 1),
        "preset": preset,
        **method.model_dump(),
    }
    if kept := kept_model(to, KIND, settings, retrain):
        return _trained(to, kept, kept=True)
    model = _fit(sources, wanted, settings, scratch_folder(to))
    save_model(to, model)
    return _trained(to, model, kept=False)


_METHOD_OPTIONS = frozenset(choices.Method.model_fields)


def _sample_rule(
    preset: str, origin: str | None, sample_from: str | None, min_interval: str | None
) -> dict[str, str | None]:
    if origin is None and (min_interval or sample_from == "reference"):
        raise MagcatError("a sample from the reference's intervals needs --reference")
    if min_interval and sample_from == "all":
        raise MagcatError("--min-interval samples from the reference; leave out --sample-from all")
    # ECLAT knows only the tail, so populations from elsewhere could get none of its names.
    within = origin and (min_interval or preset == "paper" or origin == "eclat")
    sample_from = sample_from or ("reference" if within else "all")
    if preset == "paper" and sample_from == "reference":
        min_interval = min_interval or PAPER_INTERVAL
    minutes = duration_ns(min_interval or "0s") / MINUTE
    return {"sample_from": sample_from, "min_interval": f"{minutes:.10g}min" if minutes else None}


def _fit(sources: Sources, wanted: Range, settings: dict[str, Any], folder: Path) -> ModelFile:
    method, grid, seed = choices.method_of(settings), Grid(**settings["grid"]), settings["seed"]
    pieces = sources.pieces(wanted, method.potential_factor)
    within = None
    if settings["sample_from"] == "reference":
        within = sources.long_stays(settings["min_interval"] or "0s")
    rule, allocate = Eligibility(within), partial(scratch_array, folder)
    with sources.blamed():
        size = settings["samples"]
        sample = draw_sample(pieces, rule, size, seed, grid, method, read_pieces, allocate)
        regions = sources.add_truth(sample.records)
        log_flux = sample.records["log_flux"]
        with progress_bar("regions train", count := len(log_flux), "records") as advance:
            fit = fit_method(
                log_flux, grid.energies, method, seed, pca_for(count), lambda x: advance(x * count)
            )
        contents = model_contents(fit, sample, regions, sources.spacecraft, settings)
        cross_validate(contents, fit.labels["nearest_population"], sample, settings, run_checks)

    if settings["preset"] == "paper" and not regions:
        contents.training["warnings"].append(
            "With no --reference, the sample is of all records, not of the paper's long intervals."
        )
    training = contents.training | {
        "flux_units": sources.data[0].schema.variables["flux"].attrs.get("units"),
        "stores": sources.describe(wanted),
        "reference": [reference.describe() for reference in sources.distinct_references],
    }
    return ModelFile(KIND, contents.arrays, settings, training, contents.scores, sources.synthetic)


def _trained(path: Location, model: ModelFile, *, kept: bool) -> Trained:
    return Trained(
        model=path,
        kept=kept,
        synthetic=model.synthetic,
        records=model.training["records"],
        domain=model.training["domain"],
        populations=model.scores["populations"],
        evaluation=model.scores["evaluation"],
        stability=model.scores["stability"],
        warnings=model.training["warnings"],
    )
