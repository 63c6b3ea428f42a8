"""Draw a uniform sample from the pieces of a mission, never holding more than one copy of it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from magcat.archive.references import Reference
from magcat.errors import MagcatError
from magcat.regions.catalog import Status
from magcat.regions.context import Columns
from magcat.regions.pieces import Piece
from magcat.regions.regridding import Grid, flux_floor, regrid
from magcat.regions.sampling import lottery, lowest_tickets
from magcat.regions.screening import restrict
from magcat.regions.settings import LEAST_RECORDS, SAMPLES, Method
from magcat.regions.summary import QUARTILES

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
"""Like `map`, but free to give its results in any order."""
Allocator = Callable[[tuple[int, ...], np.dtype], np.ndarray]
"""Like `np.empty`, but free to keep a large array out of memory."""

CORE_RECORDS = SAMPLES
LEAST_COMPLETE = 0.9
"""If a smaller share of a sample is complete, it is drawn again from complete records alone."""
_CONTEXT = ("position", *QUARTILES.values())
_ORDER_RECORDS = 20_000


class Eligibility(NamedTuple):
    """Which usable records may be drawn. By default, all."""

    within: Sequence[Reference] | None = None
    """The intervals for each store."""
    trained_on: tuple[int, np.ndarray] | None = None
    """The length of a block of time, and the numbers of those to keep away from."""
    domain: Mapping[str, np.ndarray] | None = None
    least: int = LEAST_RECORDS
    """Fewer eligible records than this are refused."""
    complete_on: Grid | None = None
    """Read every record's flux too, and pass over those that lack too much of this grid."""

    def faults(self, piece: Piece, times: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        if self.trained_on is not None:
            yield "in_training_period", np.isin(times // self.trained_on[0], self.trained_on[1])
        if self.within is not None:
            yield "outside_reference", self.within[piece.stream].at(times) < 0


class Sample(NamedTuple):
    records: Columns
    """In time order: time, stream, log_flux, and whatever context was given."""
    core: Columns
    """A uniform part of bounded size, as measured: time, flux, energy, volts, and `row`."""
    floor: float
    eligible: int
    left_out: dict[str, int]


def draw_sample(
    pieces: Sequence[Piece],
    eligibility: Eligibility,
    size: int,
    seed: int,
    grid: Grid,
    method: Method,
    mapper: Mapper,
    allocate: Allocator = np.empty,
) -> Sample:
    """As a rule, only times and flags are read to choose it."""
    chosen, left_out = _choose(pieces, eligibility, size, seed, mapper)
    eligible, count = left_out.pop("ok", 0), len(chosen["time"])
    _require_enough(count, eligibility.least, left_out)
    in_core = np.zeros(count, bool)
    in_core[np.argsort(chosen["ticket"], kind="stable")[:CORE_RECORDS]] = True
    row = np.flatnonzero(in_core)

    core = _gather(mapper(_fetch, _orders(pieces, chosen, row, np.arange(len(row)))), len(row))
    floor = flux_floor(core["flux"], core["energy"], grid)
    to_grid = partial(_to_grid, grid, floor, method.scale_flux)

    def parts() -> Iterator[Columns]:
        yield to_grid(core | {"place": row})
        rest = np.flatnonzero(~in_core)
        yield from mapper(partial(_fetch_to_grid, to_grid), _orders(pieces, chosen, rest, rest))

    records = _gather(parts(), count, allocate)
    records["stream"] = np.array([piece.stream for piece in pieces], np.int16)[chosen["piece"]]
    complete = records.pop("complete")
    kept = int(complete.sum())
    is_short = count < eligible and kept < max(LEAST_COMPLETE * count, eligibility.least)
    if is_short and not eligibility.complete_on:
        del core, records
        eligibility = eligibility._replace(complete_on=grid)
        return draw_sample(pieces, eligibility, size, seed, grid, method, mapper, allocate)
    left_out["incomplete"] += count - kept
    _require_enough(kept, eligibility.least, left_out)
    core = {name: core[name] for name in ("time", "flux", "energy", "volts")}
    core["row"] = (np.cumsum(complete) - 1)[row]
    core, records = _keep(core, complete[row]), _keep(records, complete)
    return Sample(records, core, floor, eligible - count + kept, dict(sorted((+left_out).items())))


def _choose(
    pieces: Sequence[Piece], eligibility: Eligibility, size: int, seed: int, mapper: Mapper
) -> tuple[Columns, Counter[str]]:
    counts: Counter[str] = Counter()

    def all_candidates() -> Iterator[Columns]:
        task = partial(_candidates, eligibility, size, seed)
        for found, tally in mapper(task, list(enumerate(pieces))):
            counts.update(tally)
            yield found

    chosen = lowest_tickets(all_candidates(), size)
    order = np.lexsort((chosen["ticket"], chosen["time"]))
    return {name: values[order] for name, values in chosen.items()}, counts


def _candidates(
    eligibility: Eligibility, size: int, seed: int, item: tuple[int, Piece]
) -> tuple[Columns, Counter[str]]:
    """The piece's records that are likeliest to be drawn, and a count of each reason not to be."""
    index, piece = item
    counts: Counter[str] = Counter()
    context = piece.context() if eligibility.domain and "position" in piece.companions else None

    def eligible_records() -> Iterator[Columns]:
        passed, grid = 0, eligibility.complete_on
        for batch, status, volts in piece.screened(*(("flux", "energy") if grid else ())):
            times, rows = batch["time"], np.arange(len(status))
            if grid:
                good = np.flatnonzero(status == Status.OK)
                _, fate = regrid(batch["flux"][good], batch["energy"][good], volts[good], grid, 1.0)
                status[good[fate == Status.INCOMPLETE]] = Status.INCOMPLETE
            if context and eligibility.domain:
                restrict(status, eligibility.domain, context.at(times)["position"])
            for cause, faulty in eligibility.faults(piece, times):
                counts[cause] += int(faulty[rows].sum())
                rows = rows[~faulty[rows]]
            for value, number in enumerate(np.bincount(status[rows]).tolist()):
                counts[Status(value).name.lower()] += number
            rows = rows[status[rows] == Status.OK]
            yield {
                "ticket": lottery(times[rows], seed, piece.stream),
                "time": times[rows],
                "row": passed + rows,
                "volts": volts[rows],
                "piece": np.full(len(rows), index, np.int32),
            }
            passed += len(status)

    return lowest_tickets(eligible_records(), size), counts


def _orders(
    pieces: Sequence[Piece], chosen: Columns, wanted: np.ndarray, places: np.ndarray
) -> list[tuple[Piece, Columns]]:
    """Small errands to fetch the `wanted` of the chosen records, each with its final place."""
    owner = chosen["piece"][wanted]
    by_piece = np.argsort(owner, kind="stable")
    orders = []
    for own in np.split(by_piece, np.flatnonzero(np.diff(owner[by_piece])) + 1):
        for start in range(0, len(own), _ORDER_RECORDS):
            some = own[start : start + _ORDER_RECORDS]
            order = {name: chosen[name][wanted[some]] for name in ("row", "volts")}
            orders.append((pieces[owner[some[0]]], order | {"place": places[some]}))
    return orders


def _fetch(errand: tuple[Piece, Columns]) -> Columns:
    piece, order = errand
    records = piece.data.take(["flux", "energy"], order["row"])
    context = piece.context().at(records["time"])
    records |= {name: context[name] for name in _CONTEXT if name in context}
    return records | {"volts": order["volts"], "place": order["place"]}


def _to_grid(grid: Grid, floor: float, scale_flux: bool, measured: Columns) -> Columns:
    rest = dict(measured)
    flux, energy, volts = (rest.pop(name) for name in ("flux", "energy", "volts"))
    log_flux, status = regrid(flux, energy, volts, grid, floor, scale_flux)
    return rest | {"log_flux": log_flux, "complete": status != Status.INCOMPLETE}


def _fetch_to_grid(to_grid: Callable[[Columns], Columns], errand: tuple[Piece, Columns]) -> Columns:
    return to_grid(_fetch(errand))


def _gather(parts: Iterator[Columns], count: int, allocate: Allocator = np.empty) -> Columns:
    """Write each part straight into its places, so that the whole is never held twice."""
    whole: Columns = {}
    for part in parts:
        place = part.pop("place")
        for name, values in part.items():
            if name not in whole:
                whole[name] = allocate((count, *values.shape[1:]), values.dtype)
            if values.shape[1:] != whole[name].shape[1:]:
                raise MagcatError("the stores differ in their number of energy bins")
            whole[name][place] = values
    return whole


def _keep(columns: Columns, wanted: np.ndarray) -> Columns:
    """Close up the wanted rows in place."""
    rows = np.flatnonzero(wanted)
    if len(rows) < len(wanted):
        for values in columns.values():
            for start in range(0, len(rows), _ORDER_RECORDS):
                some = rows[start : start + _ORDER_RECORDS]
                values[start : start + len(some)] = values[some]
    return {name: values[: len(rows)] for name, values in columns.items()}


def _require_enough(records: int, least: int, left_out: Counter[str]) -> None:
    if records < least:
        causes = ", ".join(f"{count:,} {name}" for name, count in sorted((+left_out).items()))
        raise MagcatError(
            f"needs at least {least:,} usable records, and found {records:,}"
            + (f" (left out: {causes})" if causes else "")
        )
