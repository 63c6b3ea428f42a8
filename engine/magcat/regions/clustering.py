"""Divide the embedded sample into populations: how many there are, and who belongs to which."""

from typing import NamedTuple

import numpy as np

from magcat.errors import MagcatError
from magcat.regions.mean_shift import find_modes
from magcat.regions.populations import nearest_mode
from magcat.regions.settings import MOST_POPULATIONS, Method
from magcat.regions.tree import Tree
from magcat.regions.ward import ward

NARROWEST = {"gaussian": 0.05, "flat": 0.001}
"""The least bandwidth of each kernel, in RMS radii of the embedding."""
NARROWING = 0.85


class Clusters(NamedTuple):
    anchors: np.ndarray
    """Modes or sampled records. Any record takes the population of the nearest."""
    anchor_population: np.ndarray
    members: np.ndarray
    """Each sampled record's population, counted from 0."""
    modes: int | None
    """How many the mean shift found, if it ran."""

    def in_order_of(self, values: np.ndarray) -> Clusters:
        """Numbered by a rising value of each population."""
        number = np.argsort(np.argsort(values, kind="stable")).astype(np.int16)
        return self._replace(
            anchor_population=number[self.anchor_population], members=number[self.members]
        )

    def arrays(self, method: Method) -> dict[str, np.ndarray]:
        if method.assignment == "mode":
            order = np.argsort(self.anchor_population, kind="stable")
            arrays = {"modes": self.anchors[order]}
        else:
            tree, order = Tree.grow(self.anchors)
            arrays = tree.arrays()
        return arrays | {"anchor_population": self.anchor_population[order]}


def rms_radius(points: np.ndarray) -> float:
    return float(np.sqrt(points.var(axis=0, dtype=float).sum()))


def absolute_bandwidth(points: np.ndarray, method: Method) -> float:
    radius = rms_radius(points)
    if not radius > 0:
        raise MagcatError(
            "the network gives every record the same place; train with other settings"
        )
    unit = radius if method.bandwidth_unit == "radius" else 1.0
    if method.bandwidth * unit < NARROWEST[method.kernel] * radius:
        raise MagcatError(
            f"a --bandwidth of {method.bandwidth:g} is too narrow for the {method.kernel} kernel; "
            f"give at least {NARROWEST[method.kernel] * radius / unit:.2g}"
        )
    return method.bandwidth * unit


def find_populations(points: np.ndarray, bandwidth: float, method: Method) -> Clusters:
    if method.assignment == "ward" and method.populations:
        members = ward(points, method.populations)
        return Clusters(points, members, members, None)

    modes = find_modes(points, bandwidth, method.min_population, method.kernel)
    found = len(modes)
    if not method.populations and found > MOST_POPULATIONS:
        raise MagcatError(
            f"the mean shift finds {found:,} populations, and a model holds {MOST_POPULATIONS}; "
            "widen --bandwidth, raise --min-population or give --populations"
        )
    if method.assignment == "ward":
        members = ward(points, found)
        return Clusters(points, members, members, found)

    wanted = method.populations or found
    if found < wanted:
        modes = _more_modes(points, bandwidth, wanted, method)
    nearest = nearest_mode(points, modes)
    population = np.arange(len(modes), dtype=np.int16)
    if len(modes) > wanted:
        sizes = np.bincount(nearest)
        sums = np.stack([np.bincount(nearest, column) for column in points.T], axis=1)
        population = ward(sums / sizes[:, None], wanted, sizes)
    return Clusters(modes, population, population[nearest], found)


def _more_modes(points: np.ndarray, bandwidth: float, wanted: int, method: Method) -> np.ndarray:
    """Narrow the bandwidth until there are enough modes, distinct or not."""
    most, least = 0, min(bandwidth, max(NARROWEST.values()) * rms_radius(points))
    while bandwidth >= least:
        modes = find_modes(points, bandwidth, method.min_population, method.kernel, widen=False)
        if len(modes) >= wanted:
            return modes
        most, bandwidth = max(most, len(modes)), bandwidth * NARROWING
    raise MagcatError(
        f"the mean shift finds at most {most} modes of {method.min_population:,} records, too few "
        f"for {wanted} populations; lower --min-population, or give --assignment ward"
    )
