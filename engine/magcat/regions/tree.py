"""A k-d tree of 3-D points, with the searches that mean shift, Ward and labelling need.

scikit-learn grows it. The searches are our own, since they weigh points and add up whole boxes.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
lazy from sklearn.neighbors import KDTree

from magcat.regions.vector_math import inlined, kernel

_LEAF = 12
_DEEPEST = 64


class Tree(NamedTuple):
    """The children of node i are 2i + 1 and 2i + 2."""

    points: np.ndarray
    """In the order of the leaves."""
    spans: np.ndarray
    """Each node's first point, and the one after its last."""
    boxes: np.ndarray
    """Each node's lowest and highest corner."""

    @classmethod
    def grow(cls, points: np.ndarray) -> tuple[Self, np.ndarray]:
        """The tree, and where each of its points was among `points`."""
        _, order, nodes, bounds = KDTree(points, _LEAF).get_arrays()
        spans = np.stack([nodes["idx_start"], nodes["idx_end"]], axis=1).astype(np.uint32)
        boxes = np.ascontiguousarray(bounds.transpose(1, 0, 2), points.dtype)
        return cls(points[order], spans, boxes), order

    @classmethod
    def among(cls, model: Mapping[str, np.ndarray]) -> Self:
        return cls(*(model[f"tree_{name}"] for name in cls._fields))

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"tree_{name}": array for name, array in self._asdict().items()}

    def nearest(self, places: np.ndarray) -> np.ndarray:
        """The index of the point nearest to each place."""
        return _nearest(*self, places, None, None)[0]

    def cheapest_partners(self, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For clusters of these sizes, the other that each joins at least cost, and that cost.

        The cost is Ward's: the growth in the sum of squares.
        """
        lightness = 1 / sizes
        return _nearest(*self, self.points, lightness, self.totals(np.maximum, lightness))

    def totals(self, combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        """The points' values, combined over each node."""
        levels = [combine.reduceat(values, self.spans[len(self.spans) // 2 :, 0])]
        while len(levels[0]) > 1:
            levels.insert(0, combine(levels[0][::2], levels[0][1::2]))
        return np.concatenate(levels)


class Balls:
    """Averages the points within a radius of any place."""

    def __init__(self, points: np.ndarray, radius: float) -> None:
        self._tree, self._radius = Tree.grow(points)[0], float(radius)
        self._sums = self._tree.totals(np.add, self._tree.points)

    def means(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the number of the points in each ball, which must hold some."""
        sums, counts = _ball_sums(*self._tree, self._sums, places, self._radius**2)
        return sums / counts[:, None], counts


@kernel
def _nearest(
    points: np.ndarray,
    spans: np.ndarray,
    boxes: np.ndarray,
    places: np.ndarray,
    lightness: np.ndarray | None,
    lightest: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """With weights, the places are the points themselves, and each looks for another."""
    found, costs = np.zeros(len(places), np.int64), np.full(len(places), np.inf)
    nodes, bounds = np.empty(_DEEPEST, np.int64), np.empty(_DEEPEST)
    for place in range(len(places)):
        x, y, z = places[place, 0], places[place, 1], places[place, 2]
        least, waiting = np.inf, 1
        nodes[0], bounds[0] = 0, 0
        while waiting:
            waiting -= 1
            node = nodes[waiting]
            if not bounds[waiting] < least:
                continue
            if 2 * node + 1 >= len(spans):
                for i in range(spans[node, 0], spans[node, 1]):
                    cost = _square(points, i, x, y, z)
                    if lightness is not None:
                        cost = np.inf if i == place else cost / (lightness[place] + lightness[i])
                    if cost < least:
                        least, found[place] = cost, i
                continue
            near, far = 2 * node + 1, 2 * node + 2
            to_near, to_far = _gap(boxes, near, x, y, z), _gap(boxes, far, x, y, z)
            if lightness is not None and lightest is not None:
                to_near /= lightness[place] + lightest[near]
                to_far /= lightness[place] + lightest[far]
            if to_far < to_near:
                near, far, to_near, to_far = far, near, to_far, to_near
            nodes[waiting], bounds[waiting] = far, to_far
            nodes[waiting + 1], bounds[waiting + 1] = near, to_near
            waiting += 2
        costs[place] = least
    return found, costs


@kernel
def _ball_sums(
    points: np.ndarray,
    spans: np.ndarray,
    boxes: np.ndarray,
    node_sums: np.ndarray,
    places: np.ndarray,
    limit: float,
) -> tuple[np.ndarray, np.ndarray]:
    sums, counts = np.empty(places.shape), np.empty(len(places), np.int64)
    nodes = np.empty(_DEEPEST, np.int64)
    for place in range(len(places)):
        x, y, z = places[place, 0], places[place, 1], places[place, 2]
        u = v = w = 0.0
        count, waiting, nodes[0] = np.int64(0), 1, 0
        while waiting:
            waiting -= 1
            node = nodes[waiting]
            if _gap(boxes, node, x, y, z) > limit:
                continue
            if _reach(boxes, node, x, y, z) <= limit:
                u, v, w = u + node_sums[node, 0], v + node_sums[node, 1], w + node_sums[node, 2]
                count += np.int64(spans[node, 1]) - np.int64(spans[node, 0])
            elif 2 * node + 1 < len(spans):
                nodes[waiting], nodes[waiting + 1] = 2 * node + 1, 2 * node + 2
                waiting += 2
            else:
                for i in range(spans[node, 0], spans[node, 1]):
                    inside = _square(points, i, x, y, z) <= limit  # a factor, to save a branch
                    u += inside * points[i, 0]
                    v += inside * points[i, 1]
                    w += inside * points[i, 2]
                    count += inside
        sums[place, 0], sums[place, 1], sums[place, 2], counts[place] = u, v, w, count
    return sums, counts


@inlined
def _square(points: np.ndarray, i: int, x: float, y: float, z: float) -> Any:
    return (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 + (points[i, 2] - z) ** 2


@inlined
def _gap(boxes: np.ndarray, node: int, x: float, y: float, z: float) -> Any:
    """The squared distance to the nearest part of a box."""
    return (
        (min(max(x, boxes[node, 0, 0]), boxes[node, 1, 0]) - x) ** 2
        + (min(max(y, boxes[node, 0, 1]), boxes[node, 1, 1]) - y) ** 2
        + (min(max(z, boxes[node, 0, 2]), boxes[node, 1, 2]) - z) ** 2
    )


@inlined
def _reach(boxes: np.ndarray, node: int, x: float, y: float, z: float) -> Any:
    """The squared distance to its furthest corner."""
    return (
        max(x - boxes[node, 0, 0], boxes[node, 1, 0] - x) ** 2
        + max(y - boxes[node, 0, 1], boxes[node, 1, 1] - y) ** 2
        + max(z - boxes[node, 0, 2], boxes[node, 1, 2] - z) ** 2
    )
