"""The predict step: OMNI and a model in, a catalog out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from magcat.errors import MagcatError
from magcat.files import Location
from magcat.modelfile import ModelFile, load_model
from magcat.oval import catalog, shipped
from magcat.oval.curves import MLTS
from magcat.oval.default import DEFAULT
from magcat.oval.default.drivers import OMNI_AFTER, OMNI_BEFORE
from magcat.oval.default.history import FRAMES_BEFORE
from magcat.oval.frames import STALE
from magcat.oval.steps.stores import (
    MLT,
    cadence_of,
    credit_of,
    credits,
    naming,
    open_boundaries,
    open_omni,
    read_frames,
    read_omni,
    read_omni_records,
)
from magcat.runtime import (
    PARTITIONED,
    Derivation,
    Derived,
    Input,
    derive,
    step_with,
)
from magcat.store import Batch, Schema, Selection, Snapshot, Variable, open_store
from magcat.times import SECOND, Duration, Range, Time, duration_ns, iso, overlap, time_range
lazy from magcat.oval.default.predictor import Predictor
lazy from magcat.oval.geolocation.aacgm import FIRST_TIME, LAST_TIME
lazy from magcat.oval.methods.predictor import PresetPredictor


@step_with(*PARTITIONED, "device")
def predict(
    omni: Location,
    *,
    to: Location,
    model: Location | None = None,
    cadence: Duration | None = None,
    times: Location | None = None,
    boundaries: Location | None = None,
    lead: Duration | None = None,
    geographic: bool = False,
    start: Time = None,
    stop: Time = None,
) -> Derived:
    """Make a catalog of the oval's boundaries, their 90 % bands, and the polar cap's size.

    Parameters
    ----------
    omni
        A store of hourly, 5-minute or 1-minute OMNI.
    to
        The catalog to write or bring up to date.
    model
        A model from `oval train`. By default image-north, which comes with magcat and was
        trained on the northern oval of 2000 to 2002: see `magcat info image-north`.
    cadence
        The time between rows, from 1s to 366d; 1min unless `times` is given.
    times
        Any store, at whose times the catalog gets its rows.
    boundaries
        A store of observed boundaries. With it, each row is a forecast.
    lead
        A forecast uses nothing later than its time minus this, at most 120min. By default it
        uses all that is strictly earlier, and so forecasts the next frame.
    geographic
        Also give each point's geographic latitude and longitude, for 1975 to 2029.
    start
        The first time to cover (UTC).
    stop
        Cover times before this one.
    """
    if cadence and times:
        raise MagcatError("give cadence or times, not both")
    if lead and not boundaries:
        raise MagcatError("a lead needs boundaries to forecast from")
    every = None if times else catalog.cadence_ns(cadence or "1min")
    ahead = duration_ns(lead or "0s")
    model = shipped.locate(model or shipped.PATH)
    trained, wind = load_model(model, "oval"), open_omni(omni)
    predictor, read_wind = _predictor(trained)
    with naming(omni):
        predictor.check_omni(wind.schema.variables, cadence_of(wind.schema))
    predictor.check_lead(ahead if boundaries else None)

    inputs = {"times": Input(open_store(times))} if times else {}
    inputs["omni"] = Input(wind, OMNI_BEFORE + ahead, OMNI_AFTER)
    half = cadence_of(wind.schema) // 2
    source, margins = wind, (-half, half)
    if boundaries:
        source, margins = _open_like(boundaries, trained), (ahead, ahead + STALE)
        inputs["boundaries"] = Input(source, FRAMES_BEFORE + ahead)
    wanted = time_range(start, stop)
    extent = _extent(source, margins, every, wanted) if every else None
    height = None
    if geographic:
        height = _height_km(trained, model)
        _check_dates(overlap(wanted, extent or _period(inputs["times"].snapshot)))

    schema = _catalog_schema(trained, inputs, every, height)
    origin = {"shipped": True} if model == shipped.PATH else {"path": str(model)}
    rate = 3e5 if boundaries or trained.settings["preset"] != DEFAULT else 1e6
    derivation = Derivation(
        step="oval.predict",
        schema=schema,
        identity={
            "model_digest": trained.digest,
            "algorithm": catalog.ALGORITHM,
            "cadence_seconds": every and every / SECOND,
            "lead_seconds": ahead / SECOND if boundaries else None,
        },
        provenance={"model_name": model.stem, "model": origin | trained.describe()},
        inputs=inputs,
        compute=_Rows(predictor, read_wind, every, ahead, height, schema.chunk_rows),
        records_per_second=2e4 if geographic else rate,
        extent=extent,
        cadence=every,
    )
    made = derive(to, derivation, start=start, stop=stop)
    return replace(made, title=f"{made.title} from the model {model.stem}")


@dataclass(frozen=True)
class _Rows:
    predictor: Any
    read_wind: Callable[[Selection], Any]
    cadence: int | None
    lead: int
    height_km: float | None
    batch_rows: int

    def __call__(self, start: int, stop: int, inputs: dict[str, Selection]) -> Iterator[Batch]:
        if self.cadence:
            times = catalog.regular_times(start, stop, self.cadence, self.batch_rows)
        else:
            chunks = (batch["time"] for batch in inputs["times"].batches([]))
            times = catalog.in_pieces(chunks, self.batch_rows)
        frames = read_frames(inputs["boundaries"]) if "boundaries" in inputs else None
        for rows in self.predictor.rows(times, self.read_wind(inputs["omni"]), frames, self.lead):
            yield catalog.completed(rows, self.height_km)


def _predictor(model: ModelFile) -> tuple[Any, Callable[[Selection], Any]]:
    """The model ready to run, and what reads OMNI in the form that it takes."""
    if model.settings["preset"] == DEFAULT:
        return Predictor.from_arrays(model.arrays), read_omni
    return PresetPredictor.from_arrays(model.arrays), read_omni_records


def _open_like(path: Location, model: ModelFile) -> Snapshot:
    observed = open_boundaries(path)
    # Each camera and method puts the boundaries at its own latitudes.
    if (learnt := model.training["boundaries"]["product"]) != observed.schema.title:
        raise MagcatError(
            f"{path}: holds {observed.schema.title}, but the model was trained on {learnt}"
        )
    return observed


def _extent(store: Snapshot, margins: Range, cadence: int, wanted: Range) -> Range:
    """The times that a store can answer for, which must hold a wanted row."""
    first, end = _period(store, margins)
    if not (store.partitions and catalog.has_row(*overlap((first, end), wanted), cadence)):
        raise MagcatError(
            f"{store.root}: gives no row at this cadence, start and stop; {store.period}"
        )
    return first, end


def _period(store: Snapshot, margins: Range = (0, 1)) -> Range:
    if not store.partitions:
        return 0, 0
    return store.partitions[0].first + margins[0], store.partitions[-1].last + margins[1]


def _coordinate_system(model: ModelFile) -> str:
    return model.training["boundaries"].get("coordinate_system", "AACGM")


def _height_km(model: ModelFile, path: Location) -> float:
    """The height of the model's boundaries, which must be in AACGM to be placed on the Earth."""
    if not (system := _coordinate_system(model)).startswith("AACGM"):
        raise MagcatError(
            f"{path}: its boundaries are in {system} coordinates, and magcat turns only AACGM "
            "into geographic ones"
        )
    return model.training["boundaries"].get("emission_height_km", catalog.USUAL_HEIGHT_KM)


def _check_dates(period: Range) -> None:
    if period[0] < period[1] and (period[0] < FIRST_TIME or period[1] > LAST_TIME):
        raise MagcatError(
            f"geographic coordinates are known from {iso(FIRST_TIME)} to {iso(LAST_TIME)}; "
            "keep start and stop within that"
        )


def _catalog_schema(
    model: ModelFile, inputs: dict[str, Input], cadence: int | None, height_km: float | None
) -> Schema:
    forecast = "boundaries" in inputs
    used = [credit_of(source.snapshot) for role, source in inputs.items() if role != "times"]
    span = catalog.span_for(cadence) if cadence else inputs["times"].snapshot.schema.span
    variables = catalog.catalog_variables(forecast, height_km)
    return Schema(
        kind="oval_catalog",
        product="oval forecast" if forecast else "oval catalog",
        synthetic=model.synthetic,
        span=min(span, catalog.LONGEST_SPAN),
        variables={name: Variable(**fields) for name, fields in variables.items()},
        sizes={"mlt": MLTS},
        coords={"mlt": MLT},
        attrs={
            "credit": credits(model.training["credit"], *used),
            "coordinate_system": _coordinate_system(model),
        },
    )
