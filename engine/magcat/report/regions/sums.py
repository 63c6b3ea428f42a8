"""The sums behind a catalog's figures, taken a partition at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from magcat.errors import MagcatError
from magcat.regions.catalog import Status
from magcat.regions.context import cadence
from magcat.regions.pieces import Piece
from magcat.report.regions.catalogs import Catalog, Part
from magcat.runtime import Failure, run_tasks
from magcat.store import Batch
from magcat.store.naming import TIMELINE
from magcat.store.tables import table_path
from magcat.store.tabular import read_parquet
from magcat.times import HOUR, MINUTE, Range
lazy from magcat.regions.regridding import Grid, regrid

PLANES = {"XY": (0, 1), "XZ": (0, 2), "YZ": (1, 2)}
CELL = 1
"""The side of a map's cell, in Earth radii."""
FARTHEST = 300
"""Earth radii. A position beyond it is off the maps."""
_RECORDS_PER_SECOND = 400_000
_FOLD_EVERY = 64


class Sums(NamedTuple):
    """Each is indexed by what it is summed over, so that sums of partitions add up."""

    hours: pd.DataFrame
    """Records and the nanoseconds that they cover, by hour, status and population."""
    cells: pd.DataFrame
    """Labelled records by plane, the cell's lower corner (u, v), and population."""
    spectra: pd.DataFrame
    """Labelled records and their flux at each energy of the grid, by year and population."""


def sum_catalog(catalog: Catalog, wanted: Range) -> Sums:
    work = partial(_sum_part, catalog.snapshot.provenance, catalog.names.numbers)
    held: list[Sums] = []
    for sums in map_parts(work, list(catalog.parts(wanted)), "report"):
        held.append(sums)
        if len(held) >= _FOLD_EVERY:
            held = [_total(held)]
    return _total(held)


def timeline_totals(catalog: Catalog, wanted: Range) -> pd.DataFrame:
    """The timeline's rows, cut to the times wanted, by population and reason for having none."""
    keys, parts = ["status", "population", "reason"], []
    for piece in read_parquet(table_path(catalog.snapshot, TIMELINE)):
        start, stop = (piece[end].cast("int64").to_numpy() for end in ("start", "stop"))
        rows = piece.select(keys).to_pandas().fillna({"reason": ""})
        rows["length"] = stop.clip(*wanted) - start.clip(*wanted)
        parts.append(rows.query("length > 0").groupby(keys)["length"].agg(["size", "sum", "max"]))
    whole = pd.concat(parts).groupby(keys).agg({"size": "sum", "sum": "sum", "max": "max"})
    heads = {"Stretches": whole["size"], "Hours": whole["sum"] / HOUR}
    return pd.DataFrame(heads | {"Longest (min)": whole["max"] / MINUTE})


def map_parts[Result](
    function: Callable[[Part], Result], parts: Sequence[Part], label: str
) -> Iterator[Result]:
    seconds = sum(part.rows for part in parts) / _RECORDS_PER_SECOND
    outcomes = run_tasks(function, parts, seconds=seconds, label=label, unit="partitions")
    with closing(outcomes):
        for _, outcome in outcomes:
            if isinstance(outcome, Failure):
                raise MagcatError(outcome.cause)
            yield outcome


def add_up(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    filled = [frame for frame in frames if len(frame)]
    if not filled:
        return frames[0]
    return pd.concat(filled).groupby(level=filled[0].index.names).sum()


def _total(parts: Sequence[Sums]) -> Sums:
    return Sums(*map(add_up, zip(*parts, strict=True)))


def _sum_part(provenance: Mapping[str, Any], numbers: np.ndarray, part: Part) -> Sums:
    schema = part.records.schema
    records = part.records.read(["status", "population", *{"position"} & set(schema.variables)])
    records["population"] = numbers[records["population"]]
    cells = spectra = pd.DataFrame()
    if "position" in records:
        cells = _cells(records)
    if part.piece and records["population"].any():
        spectra = _spectra(records, part.piece, provenance)
    return Sums(_hours(records, cadence(schema)), cells, spectra)


def _hours(records: Batch, step: int) -> pd.DataFrame:
    # A record lasts until the next, since a spin is seldom of just the nominal length.
    times = records["time"]
    lasts = np.diff(times, append=times[-1:] + step)
    lasts[lasts > 1.5 * step] = step
    keys = {"hour": times // HOUR * HOUR} | {key: records[key] for key in ("status", "population")}
    return pd.DataFrame(keys | {"records": 1, "covered": lasts}).groupby(list(keys)).sum()


def _cells(records: Batch) -> pd.DataFrame:
    placed = (records["population"] > 0) & (np.abs(records["position"]) < FARTHEST).all(axis=1)
    corners = (np.floor(records["position"][placed] / CELL) * CELL).astype(np.int16)
    counts = {
        plane: pd.DataFrame(
            {"u": corners[:, u], "v": corners[:, v], "population": records["population"][placed]}
        ).value_counts()
        for plane, (u, v) in PLANES.items()
    }
    return pd.concat(counts, names=["plane"]).to_frame("records")


def _spectra(records: Batch, piece: Piece, provenance: Mapping[str, Any]) -> pd.DataFrame:
    """The flux as the model saw it, averaged over the pitch-angle bins."""
    settings, floor = provenance["model_settings"], provenance["flux_floor"]
    grid = Grid(**settings["grid"])
    labelled = records["population"] > 0
    times, populations = records["time"][labelled], records["population"][labelled]
    years = times.view("datetime64[ns]").astype("datetime64[Y]").astype(int) + 1970
    groups, group = np.unique(years << 16 | populations, return_inverse=True)
    spectra, counts = np.zeros((len(groups), grid.bins)), np.zeros(len(groups), int)
    for batch, _, volts in piece.screened("flux", "energy"):
        rows = np.searchsorted(times, batch["time"]).clip(max=len(times) - 1)
        log_flux, status = regrid(
            batch["flux"], batch["energy"], volts, grid, floor, settings["scale_flux"]
        )
        used = (times[rows] == batch["time"]) & (status != Status.INCOMPLETE)
        flux = np.exp(log_flux * np.float32(np.log(10)), out=log_flux)
        members = (group[rows] == np.arange(len(groups))[:, None]) & used
        sums = members.astype(np.float32) @ flux
        spectra += sums.reshape(len(groups), -1, grid.bins).mean(axis=1)
        counts += members.sum(axis=1)
    index = pd.MultiIndex.from_arrays(np.divmod(groups, 2**16), names=["year", "population"])
    return pd.DataFrame(spectra, index).assign(records=counts)
