"""What the page says of the catalogs of one model."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from magcat.errors import MagcatError
from magcat.regions.catalog import Status
from magcat.report import style
from magcat.report.document import (
    COUNT,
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
from magcat.report.regions import catalog_figures as figures
from magcat.report.regions import tallies
from magcat.report.regions.catalogs import Catalog
from magcat.report.regions.drift_section import drift_blocks
from magcat.report.regions.labels import catalog_labels
from magcat.report.regions.spectrogram import COLUMNS, first_status, make_spectrogram
from magcat.report.regions.sums import CELL, PLANES, Sums, add_up, timeline_totals
from magcat.times import HOUR, Range, calendar_edges, iso

_STATUS_COLOURS = {
    "labelled": "#4477aa",
    "outlier": "#000000",
    "incomplete": "#8a7f73",
    "bad_quality": "#555555",
    "no_potential": "#9aa5b1",
    "outside_domain": "#d9d9d9",
    "no_position": "#e3d5bd",
}


class CatalogSection:
    """Catalogs that share a model and names, so that their populations are the same."""

    def __init__(
        self, catalogs: Sequence[Catalog], sums: Mapping[str, Sums], wanted: Range
    ) -> None:
        self.catalogs, self.wanted = catalogs, wanted
        self.sums = {catalog.title: sums[catalog.title] for catalog in catalogs}
        self.provenance = catalogs[0].snapshot.provenance
        self.labels = catalog_labels(catalogs[0].names)
        hours = pd.concat([each.hours for each in self.sums.values()]).index.unique("hour")
        self.extent = int(hours.min()), int(hours.max()) + HOUR

    def section(self, name: str, spans: Mapping[str, Range]) -> Section:
        """`spans` gives the time of each catalog's spectrogram."""
        schemas = [catalog.snapshot.schema for catalog in self.catalogs]
        blocks = [*self._overview(), self._timeline(), *self._over_time()]
        blocks += [*drift_blocks(self.catalogs, self.sums, self.wanted), *self._maps()]
        for place, catalog in enumerate(self.catalogs, 1):
            blocks += self._spectrogram(catalog, place, spans[catalog.title])
        return Section(
            name,
            f"Catalog{'s' * (len(schemas) > 1)}: {', '.join(self.sums)}",
            any(schema.synthetic for schema in schemas),
            distinct_credits(schema.attrs.get("credit") for schema in schemas),
            blocks,
        )

    def _overview(self) -> Iterator[Block]:
        provenance = self.provenance
        facts = {
            "Model": f"{provenance['model_file']} (digest {provenance['model']})",
            "Preset": provenance["model_settings"]["preset"],
            "Domain": provenance["domain"],
        }
        for catalog in self.catalogs:
            first, last = catalog.extent(self.wanted)
            facts[f"Catalog {catalog.title}"] = (
                f"{catalog.snapshot.schema.title}, {iso(first)} to {iso(last)} UTC, at "
                f"{catalog.snapshot.root} (commit {catalog.snapshot.state.number})"
            )
            if joined := catalog.snapshot.provenance["join_tolerance_seconds"]:
                facts[f"Joined to {catalog.title} within (s)"] = joined
        yield Facts("Contents", facts)
        statuses = self.catalogs[0].statuses
        counts = self._by_catalog("status").rename(columns=statuses)
        counts.insert(0, "Records", counts.sum(axis=1))
        caption = "Only records that are ok or filled have a population."
        yield Table("statuses", "Records by status", caption, counts.reset_index())
        counts = self._by_catalog("population").reindex(columns=self.labels, fill_value=0)
        frame, formats = pd.DataFrame({"Population": self.labels}), {}
        for title, share in tallies.occurrence(counts).iterrows():
            frame[f"Records in {title}"], frame[f"Share in {title}"] = counts.loc[title], share
            formats[f"Share in {title}"] = SHARE
        caption = "Shares are of the labelled records."
        yield Table("populations", "Records by population", caption, frame, formats)

    def _timeline(self) -> Block:
        try:
            totals = {each.title: timeline_totals(each, self.wanted) for each in self.catalogs}
        except MagcatError as error:
            return Note(f"The intervals are not shown. {error}.", warning=True)
        frame = pd.concat(totals, names=["Catalog"]).reset_index()
        unlabelled = (frame.pop("status") + ": " + frame.pop("reason")).str.replace("_", " ")
        frame.insert(1, "Label", frame.pop("population").map(self.labels.get).fillna(unlabelled))
        return Table(
            "timeline",
            "Intervals, and the time between them",
            "All the time from a catalog's first record to its last. In unknown time there are "
            "records but no interval; in time with no data there are no records.",
            frame,
            {"Hours": "{:,.2f}", "Longest (min)": "{:,.1f}"},
            folded=len(frame) > 25,
        )

    def _by_catalog(self, level: str) -> pd.DataFrame:
        records = {title: sums.hours["records"] for title, sums in self.sums.items()}
        counts = pd.concat(records, names=["Catalog"]).groupby(["Catalog", level]).sum()
        return counts.unstack(fill_value=0).reindex(self.sums).rename_axis("Catalog")

    def _tallies(
        self, unit: str
    ) -> tuple[np.ndarray, dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
        edges, statuses = calendar_edges(self.extent, unit), self.catalogs[0].statuses
        coverage, counts = {}, {}
        for title, sums in self.sums.items():
            coverage[title] = tallies.coverage(sums.hours, edges, self.wanted, statuses)
            counts[title] = tallies.population_counts(sums.hours, edges, list(self.labels))
        return edges, coverage, counts

    def _over_time(self) -> Iterator[Block]:
        unit = tallies.fitting_unit(self.extent)
        noun = tallies.UNITS[unit]
        edges, coverage, counts = self._tallies(unit)
        finer = "" if unit == "M" else " The period is short, so months are in the table below."
        yield Chart(
            "coverage",
            f"Coverage by {noun}",
            f"The share of each {noun} that records cover, by what became of them. The rest has "
            f"no record in the catalog.{finer}",
            partial(
                figures.stacks,
                edges=edges.clip(*self.wanted),
                shares=coverage,
                key={name: _status_key(name) for name in next(iter(coverage.values()))},
                label="Share of time",
            ),
        )
        yield Chart(
            "occurrence",
            f"Occurrence by {noun}",
            f"Each population's share of the labelled records in each {noun}. The orbit decides "
            "much of it.",
            partial(
                figures.stacks,
                edges=edges.clip(*self.wanted),
                shares={title: tallies.occurrence(each) for title, each in counts.items()},
                key=self._population_key(),
                label="Share of labelled records",
            ),
        )
        edges, coverage, counts = self._tallies("M")
        months = np.datetime_as_string(edges[:-1].astype("M8[ns]"), "M")
        frame = pd.concat(
            pd.DataFrame({"Catalog": title, "Month": months, "Records": each.sum(axis=1)})
            .join(coverage[title].add_prefix("Time "))
            .join(tallies.occurrence(each).rename(columns=self.labels))
            for title, each in counts.items()
        )
        shown = frame.loc[frame["Records"] > 0, frame.fillna(0).ne(0).any()]
        yield Table(
            "months",
            "Coverage and occurrence by month",
            "Shares of the month's time by status, then shares of its labelled records.",
            frame,
            dict.fromkeys(frame.columns[3:], SHARE) | {"Records": COUNT},
            shown,
            folded=len(shown) > 12,
        )

    def _maps(self) -> Iterator[Block]:
        for title, sums in self.sums.items():
            labelled = sums.hours.query("population > 0")["records"].sum()
            placed = sums.cells["records"].sum() // len(PLANES) if len(sums.cells) else 0
            if labelled and not placed:
                yield Note(
                    f"The catalog {title} has no position, so it is on no occurrence map. "
                    "Classify with --position or --field."
                )
            elif placed < labelled:
                yield Note(
                    f"The maps leave out {labelled - placed:,} of the {labelled:,} labelled "
                    f"records of {title}, which have no position."
                )
        cells = add_up([sums.cells for sums in self.sums.values()])
        if not len(cells):
            return
        pooled = " The catalogs are pooled." * (len(self.sums) > 1)
        for plane in PLANES:
            counts = cells["records"].xs(plane).unstack(fill_value=0)
            yield Chart(
                f"map-{plane.lower()}",
                f"Occurrence in the {plane[0]}–{plane[1]} plane",
                f"Each population's share of the labelled records in cells of {CELL} Earth radius, "
                f"summed along the third axis. Grey cells have fewer than {figures.LEAST_IN_CELL} "
                f"records, and white ones none. The circle is the Earth.{pooled}",
                partial(figures.maps, counts=counts, plane=plane, labels=self.labels),
            )
        heads = {"u": "first axis from", "v": "second axis from"}
        yield Download("maps", cells.reset_index().rename(columns=heads))

    def _spectrogram(self, catalog: Catalog, place: int, span: Range) -> Iterator[Block]:
        period = f"from {iso(span[0])} to {iso(span[1])} UTC"
        if not catalog.snapshot.select(*span).rows:
            yield Note(f"The catalog {catalog.title} has no records for a spectrogram {period}.")
            return
        for fault in catalog.faults(span, ["data"]):
            yield Note(f"The spectrogram of {catalog.title} lacks flux. {fault}", warning=True)
        key = self._population_key() | {
            first_status(catalog) + value: _status_key(name)
            for value, name in catalog.statuses.items()
            if value > Status.FILLED
        }
        yield Chart(
            f"spectrogram-{place}",
            f"Energy spectrogram with labels: {catalog.title}",
            f"Records {period}. The flux is as measured, not corrected for the potential, and "
            "averaged over pitch-angle bins; dashes mark the ends of the model's grid. Each of the "
            f"{COLUMNS:,} columns shows the mean of its records, and the share of each label. "
            "Choose another time with --spectrogram-start and --spectrogram-stop.",
            partial(
                figures.spectrogram,
                picture=make_spectrogram(catalog, span),
                key=key,
                grid=(catalog.grid["low"], catalog.grid["high"]),
            ),
        )

    def _population_key(self) -> dict[object, tuple[str, str]]:
        return {number: (label, style.colour(number)) for number, label in self.labels.items()}


def _status_key(name: str) -> tuple[str, str]:
    return name.replace("_", " "), _STATUS_COLOURS.get(name, "#777777")
