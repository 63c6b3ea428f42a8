"""What a model file tells of its populations: words, figures for the report, and warnings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from magcat.regions.context import Columns
from magcat.regions.evaluation.blocks import number_blocks
from magcat.regions.evaluation.metrics import cross_table
from magcat.regions.naming import describe, unique_names
from magcat.regions.reconstruction import reconstruct
from magcat.regions.subsets import blocks
from magcat.times import DAY, iso

SHOWN_POINTS = 20_000
SHOWN_OUTLIER_POINTS = 2_000
WORST_OUTLIERS = 8
PROBABILITY_BINS = 20
SINGLE_DAY = 0.9
"""A population with this share of its records in one day comes from that day."""
QUARTILES = {
    "density": "electron_density",
    "temperature": "electron_temperature",
    "field": "b_magnitude",
    "ion_beta": "ion_beta",
    "beta": "beta",
}


class Summary:
    """The training records with their labels, by population."""

    def __init__(self, records: Columns, labels: Columns, populations: int) -> None:
        self._records, self._labels = records, labels
        self._members = []
        for number in range(1, populations + 1):
            rows = np.flatnonzero(labels["population"] == number)
            # Ward can make a population of nothing but outliers.
            spare = rows if len(rows) else np.flatnonzero(labels["nearest_population"] == number)
            self._members.append(spare)
        self.mean_flux = np.array([self._mean_flux(rows) for rows in self._members], np.float32)
        self.examples = np.array([self._most_typical(rows) for rows in self._members])
        self._outliers = np.flatnonzero(labels["population"] == 0)
        errors = labels["reconstruction_error"][self._outliers]
        self.worst = self._outliers[np.argsort(-errors, kind="stable")[:WORST_OUTLIERS]]

    def contingency(self, regions: int) -> np.ndarray:
        shape = len(self._members), regions
        return cross_table(self._labels["population"] - 1, self._records["truth"], shape)

    def populations(
        self, arrays: Mapping[str, np.ndarray], regions: Sequence[str], energies: Sequence[float]
    ) -> list[dict[str, Any]]:
        pitch, floor = arrays["pitch"], arrays["flux_floor"][0]
        # The floor stands for no counts.
        spectra = np.maximum(self.mean_flux - floor, 0).reshape(len(energies), len(pitch), -1)
        words = [describe(flux, pitch, arrays["energies"]) for flux in spectra]
        chosen = arrays.get("population_region", np.full(len(words), -1))
        given = [regions[index] if index >= 0 else None for index in chosen]
        names, table = unique_names(given, words), self.contingency(len(regions))
        return [
            {
                "number": i + 1,
                "name": names[i],
                "region": given[i],
                "agreement": float(table[i, chosen[i]] / table[i].sum()) if given[i] else None,
                "description": words[i],
                "records": int(np.count_nonzero(self._labels["population"][rows])),
                "energy": energies[i],
                **self._days(rows),
                **{key: self._quartiles(name, rows) for key, name in QUARTILES.items()},
            }
            for i, rows in enumerate(self._members)
        ]

    def exhibits(self, arrays: Mapping[str, np.ndarray]) -> Columns:
        """The arrays behind a report's figures. Their size does not grow with the sample."""
        labels, log_flux, times = self._labels, self._records["log_flux"], self._records["time"]
        shape = -1, len(arrays["pitch"]), len(arrays["energies"])
        shown = np.union1d(
            _spread(np.flatnonzero(labels["population"]), SHOWN_POINTS),
            _spread(self._outliers, SHOWN_OUTLIER_POINTS),
        )
        histograms = [
            np.histogram(labels["probability"][rows], PROBABILITY_BINS, (0, 1))[0]
            for rows in self._members
        ]
        found = {
            "points": labels["embedding"][shown],
            "population": labels["population"][shown],
            "probability_counts": np.array(histograms, np.int64),
            "mean_flux": self.mean_flux.reshape(shape),
            "example_flux": 10 ** log_flux[self.examples].reshape(shape),
            "example_time": times[self.examples],
            "outlier_flux": 10 ** log_flux[self.worst].reshape(shape),
            "outlier_reconstruction": 10
            ** reconstruct(log_flux[self.worst], arrays)[0].reshape(shape),
            "outlier_time": times[self.worst],
            "outlier_error": labels["reconstruction_error"][self.worst],
        }
        return {f"report_{name}": values for name, values in found.items()}

    def _mean_flux(self, rows: np.ndarray) -> np.ndarray:
        total = np.zeros(self._records["log_flux"].shape[1])
        for block in blocks(len(rows)):
            log_flux = self._records["log_flux"][rows[block]]
            total += np.exp(log_flux * np.float32(np.log(10))).sum(axis=0, dtype=float)
        return total / len(rows)

    def _most_typical(self, rows: np.ndarray) -> int:
        points = self._labels["embedding"][rows]
        return rows[((points - np.median(points, axis=0)) ** 2).sum(axis=1).argmin()]

    def _days(self, rows: np.ndarray) -> dict[str, Any]:
        times = self._records["time"][rows]
        days, counts = np.unique(times // DAY, return_counts=True)
        return {
            "days": int(number_blocks(times, DAY).max()) + 1,
            "largest_day": iso(days[counts.argmax()] * DAY)[:10],
            "largest_day_share": float(counts.max() / len(rows)),
        }

    def _quartiles(self, name: str, rows: np.ndarray) -> list[float] | None:
        values = self._records[name][rows] if name in self._records else np.empty(0)
        values = values[np.isfinite(values)]
        return np.quantile(values, [0.25, 0.5, 0.75]).tolist() if len(values) else None


def population_warnings(
    populations: Sequence[Mapping[str, Any]], days: int, regions: Sequence[str]
) -> Iterator[str]:
    if len(regions) == 1:
        yield (
            f"The reference gives the sample only one region, {regions[0]}, so every agreement, "
            "score and region_probability is 1 whatever the plasma. List other regions too."
        )
    if len(populations) == 1:
        yield (
            "With only one population, this model cannot tell regions apart. Train on a longer "
            "or more varied period, or with a smaller --bandwidth."
        )
    if days == 1:
        yield "Every population comes from a single day, so none is known to recur."
        return
    for one in populations:
        if one["largest_day_share"] >= SINGLE_DAY:
            yield (
                f"Population {one['number']} comes from a single day ({one['largest_day']} has "
                f"{one['largest_day_share']:.0%} of it), so it may be one event or a fault."
            )


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]
