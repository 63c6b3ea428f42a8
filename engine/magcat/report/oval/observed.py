"""A store of observed boundaries: where it has points, why it lacks others, and some frames."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from magcat.oval.curves import BOUNDARIES
from magcat.oval.extraction.finding import Search
from magcat.oval.extraction.points import AGREEMENT, Check
from magcat.oval.located import frames_at
from magcat.oval.steps.stores import credit_of, read_frames
from magcat.report.document import (
    HAN,
    SHARE,
    Block,
    Chart,
    Download,
    Facts,
    Note,
    Section,
    Table,
    distinct_credits,
)
from magcat.report.oval import frame_figures, frames, observed_figures
from magcat.report.oval.catalog_section import recorded_input
from magcat.report.oval.observed_sums import ObservedSums, both, time_bins
from magcat.store import Selection, Snapshot
from magcat.times import DAY, SECOND, Range

_SAME_FRAME = 10 * SECOND
"""Published boundaries round the times of their frames."""


def observed_section(
    name: str, title: str, observed: Snapshot, wanted: Range, given: Sequence[Snapshot] = ()
) -> Section:
    """Without `given` images, it takes those that the boundaries were found in."""
    selection = observed.select(*wanted)
    sums = ObservedSums(selection)
    images = next(iter(given), None)
    if sums.is_extracted:
        images = images or recorded_input(observed, "images", "images")
    blocks = _counts(selection, sums)
    if sums.points.any():
        blocks += [*_keograms(observed, sums), *_by_mlt(sums), *_frames(selection, sums, images)]
    else:
        blocks.append(Note("No frame has a boundary in this period.", warning=True))
    used = [store for store in (observed, images) if store]
    synthetic = any(store.schema.synthetic for store in used)
    paper = HAN if observed.provenance.get("method") == "msrm" else ""
    credits = distinct_credits(map(credit_of, used))
    return Section(name, f"Observed boundaries {title}", synthetic, credits, blocks, paper)


def _counts(selection: Selection, sums: ObservedSums) -> list[Block]:
    schema, reasons = selection.schema, sums.reasons()
    blocks: list[Block] = [Facts("The boundaries", frames.facts(schema, sums.time))]
    if flag := schema.variables.get("status"):
        status = selection.read(["status"])["status"]
        blocks.append(frames.status_table(flag, status, "Only a frame that is ok has points."))
    table = pd.DataFrame([counts.sum(axis=1) for counts in reasons.values()], columns=BOUNDARIES)
    table["share"] = table.sum(axis=1) / table.to_numpy().sum()
    table.insert(0, "reason", list(reasons))
    caption = "Each frame has 24 points on each boundary. Only those that are ok have a latitude."
    draw = partial(observed_figures.coverage, reasons=reasons)
    return [
        *blocks,
        Table("reasons", "Points by reason", caption, table, {"share": SHARE}),
        Chart("coverage", "Coverage by MLT", "Why each point has a latitude, or none.", draw),
    ]


def _keograms(observed: Snapshot, sums: ObservedSums) -> list[Block]:
    caption = "Magnetic latitude at each MLT, as means over a column. Grey has no point."
    draw = partial(observed_figures.keograms, bins=sums.latitude)
    blocks: list[Block] = [Chart("keograms", "The oval over time", caption, draw)]
    if sums.time[-1] - sums.time[0] > 2 * DAY:
        day = sums.time // DAY - sums.time[0] // DAY
        own = sums.time[day == np.bincount(day, sums.points).argmax()].tolist()
        time, latitude = read_frames(observed.select(own[0], own[-1] + 1))
        bins = time_bins(time)
        bins.add(time, latitude.reshape(len(time), -1))
        draw = partial(observed_figures.keograms, bins=bins)
        caption = "--start and --stop choose another time."
        blocks.append(Chart("close-up", "The day with most points", caption, draw))
    return blocks


def _by_mlt(sums: ObservedSums) -> list[Block]:
    table = sums.by_mlt()
    caption = "Over the frames that have each point, which differ from one MLT to the next."
    if sums.is_extracted:
        caption += f" Last, of the points that both methods found, those over {AGREEMENT}° apart."
    draw = partial(observed_figures.by_mlt, frame=table)
    return [Chart("by-mlt", "The mean oval", caption, draw), Download("by-mlt", table)]


def _frames(selection: Selection, sums: ObservedSums, images: Snapshot | None) -> list[Block]:
    """Some frames with their boundaries, and the fullest of them stage by stage."""
    rows, blocks = np.flatnonzero(sums.points), list[Block]()
    taken = _image_times(images, sums.time)
    if images and taken[rows].any():
        rows = frames.spread(rows[taken[rows] != 0])
        searches = frames.searches(frames_at(images, taken[rows]))
    else:
        rows = frames.spread(rows)
        searches = [None] * len(rows)
        if images:
            blocks.append(Note(f"{images.schema.title} has no frame at these times.", warning=True))
        elif sums.is_extracted:
            blocks.append(Note("The images have moved. To draw them too, give --images."))
    shown = selection.take(None, rows)
    titles, latitude = map(frames.stamp, shown["time"].tolist()), both(shown)
    flags = both(shown, "_check") == Check.DISAGREES if sums.is_extracted else [None] * len(rows)
    views = list(map(frame_figures.View, titles, searches, latitude, flags, strict=True))
    caption = "At even steps through the frames that have points."
    caption += f" {frames.UNDERLAY}" * any(searches)
    caption += " A green ring marks where the methods disagree." * sums.is_extracted
    draw = partial(frame_figures.dials, views=views)
    blocks.append(Chart("frames", "Frames and their boundaries", caption, draw))
    fullest = np.argmax(sums.points[rows] * np.array(list(map(bool, searches))))
    if sums.is_extracted and (search := searches[fullest]):
        blocks += _stages(views[fullest].title, search, latitude[fullest])
    return blocks


def _image_times(images: Snapshot | None, time: np.ndarray) -> np.ndarray:
    """The time of each row's image, or 0 if it has none."""
    if not images:
        return np.zeros_like(time)
    taken = images.select(time[0] - _SAME_FRAME, time[-1] + _SAME_FRAME).read([])["time"]
    if not len(taken):
        return np.zeros_like(time)
    nearest = taken[np.searchsorted(taken[:-1] + np.diff(taken) // 2, time)]
    return np.where(abs(nearest - time) < _SAME_FRAME, nearest, 0)


def _stages(when: str, search: Search, latitude: np.ndarray) -> list[Block]:
    return [
        Chart(
            "points",
            "The 48 points on their image (Figure 2)",
            f"At {when}, where the boundaries cross each hour of MLT. {frames.UNDERLAY}",
            partial(frame_figures.schematic, search=search, latitude=latitude),
        ),
        Chart(
            "segmentation",
            "Region merging, stage by stage",
            "The same frame on the detector. Each unmarked region ends in the sky or the oval.",
            partial(frame_figures.stages, search=search),
        ),
        Chart(
            "profiles",
            "The profile fit",
            "The same frame at four hours of MLT, with the fitted curve. Solid lines are its "
            "boundaries, and dotted lines those of region merging.",
            partial(frame_figures.profiles, search=search),
        ),
    ]
