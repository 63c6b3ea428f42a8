"""From a catalog's sums to the numbers that its figures show."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from magcat.regions.catalog import Status
from magcat.times import DAY, HOUR, Range

UNITS = {"M": "month", "D": "day", "h": "hour"}
"""NumPy's units of time."""
SHOWN_HOURS = 6


def fitting_unit(extent: Range) -> str:
    """Months, unless there would be too few of them to show anything."""
    length = extent[1] - extent[0]
    return "M" if length > 120 * DAY else "D" if length > 4 * DAY else "h"


def coverage(
    hours: pd.DataFrame, edges: np.ndarray, wanted: Range, statuses: Mapping[int, str]
) -> pd.DataFrame:
    """The share of each period, as far as it was asked for, that records of each status cover."""
    covered = _by_period(hours["covered"], edges, "status").reindex(columns=statuses, fill_value=0)
    shares = covered.div(np.diff(edges.clip(*wanted)), axis=0).rename(columns=statuses)
    labelled = [statuses[Status.OK], statuses[Status.FILLED]]
    others = shares.drop(columns=labelled)
    return shares[labelled].sum(axis=1).to_frame("labelled").join(others)


def population_counts(
    hours: pd.DataFrame, edges: np.ndarray, numbers: Sequence[int]
) -> pd.DataFrame:
    """Records in each period by population, with the unlabelled under 0."""
    counts = _by_period(hours["records"], edges, "population")
    return counts.reindex(columns=[0, *numbers], fill_value=0)


def occurrence(counts: pd.DataFrame) -> pd.DataFrame:
    """Each population's share of the labelled records; NaN where there are none."""
    labelled = counts.drop(columns=0, errors="ignore")
    return labelled.div(labelled.sum(axis=1), axis=0)


def mean_spectra(spectra: pd.DataFrame, energies: np.ndarray) -> pd.DataFrame:
    """By year and population: records, mean energy, mean flux, and the flux at each energy."""
    flux = spectra.drop(columns="records").div(spectra["records"], axis=0)
    summary = {
        "records": spectra["records"],
        "energy": np.exp(flux @ np.log(energies.astype(float)) / flux.sum(axis=1)),
        "flux": flux.mean(axis=1),
    }
    return pd.concat([pd.DataFrame(summary), flux], axis=1)


def most_varied(all_hours: Iterable[pd.DataFrame]) -> Range:
    """The few hours that show most: those with many records, shared evenly among populations."""
    scores = []
    for hours in all_hours:
        counts = hours["records"].groupby(["hour", "population"]).sum().unstack(fill_value=0)
        counts.index = pd.to_datetime(counts.index)
        ahead = counts.iloc[::-1].rolling(f"{SHOWN_HOURS}h").sum().iloc[::-1]
        shares = occurrence(ahead)
        entropy = -(shares * np.log(shares.where(shares > 0))).sum(axis=1)
        labelled = ahead.drop(columns=0, errors="ignore").sum(axis=1)
        # The small terms decide where there is one population, or none.
        scores.append(np.sqrt(labelled) * (entropy**2 + 0.01) + 1e-9 * ahead.sum(axis=1))
    start = pd.concat(scores).groupby(level=0).sum().idxmax().value
    return start, start + SHOWN_HOURS * HOUR


def _by_period(values: pd.Series, edges: np.ndarray, column: str) -> pd.DataFrame:
    period = np.searchsorted(edges, values.index.get_level_values("hour"), "right") - 1
    table = values.groupby([period, values.index.get_level_values(column)]).sum()
    return table.unstack(fill_value=0).reindex(range(len(edges) - 1), fill_value=0)
