"""Ward's agglomerative clustering, exact, in linear memory and little more than linear time.

A join never brings a cluster nearer to a third than both of its parts were. So two clusters that
are each other's cheapest partner will be joined sooner or later, and all such pairs can be joined
at once.
"""

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from magcat.errors import MagcatError
from magcat.regions.tree import Tree


def ward(points: np.ndarray, clusters: int, sizes: np.ndarray | None = None) -> np.ndarray:
    """Each point's cluster, counted from 0. `sizes` are the records that each point stands for."""
    distinct, copies = np.unique(points, axis=0, return_inverse=True)
    if len(distinct) < clusters:
        raise MagcatError(
            f"only {len(distinct)} records differ in the embedding, "
            f"which is too few for {clusters} populations"
        )
    if clusters == 1:
        return np.zeros(len(points), np.int16)
    pairs, costs = _joins(distinct.astype(float), np.bincount(copies, sizes).astype(float))
    made = pairs[np.argsort(costs, kind="stable")[: len(distinct) - clusters]]
    links = coo_array((np.ones(len(made), bool), tuple(made.T)), shape=(len(distinct),) * 2)
    return connected_components(links, directed=False)[1].astype(np.int16)[copies]


def _joins(centres: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every join up to one cluster, as a point from each side, and its cost."""
    names, pairs, costs = np.arange(len(centres)), [], []
    while len(centres) > 1:
        tree, order = Tree.grow(centres)
        centres, sizes, names = tree.points, sizes[order], names[order]
        partner, cost = tree.cheapest_partners(sizes)
        own = np.arange(len(centres))
        first = np.flatnonzero((partner[partner] == own) & (own < partner))
        if not len(first):  # equal costs can form a ring
            first = cost.argmin(0, keepdims=True)
        second = partner[first]
        pairs.append(np.stack([names[first], names[second]], axis=1))
        costs.append(cost[first])
        sizes[first] += sizes[second]
        share = sizes[second] / sizes[first]
        centres[first] += (centres[second] - centres[first]) * share[:, None]
        centres, sizes, names = (np.delete(a, second, axis=0) for a in (centres, sizes, names))
    return np.concatenate(pairs), np.concatenate(costs)
