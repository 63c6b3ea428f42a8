"""The network's arithmetic, compiled, with every row summed in the same order.

BLAS rounds a row differently by its place in the matrix, so that a catalog would depend on where
its batches begin.
"""

import numba
import numpy as np

from magcat.oval.curves import NARROWEST

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
LANES = 256
"""Rows worked on side by side, one in each lane of the processor's vectors."""
_RUN = 16


def padded(weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """The weights, then the bias as a last row, with zeros up to whole fours of each dimension."""
    inputs, outputs = weights.shape
    layer = np.zeros((inputs + -inputs % 4 + 1, outputs + -outputs % 4), np.float32)
    layer[:inputs, :outputs], layer[-1, :outputs] = weights, bias
    return layer


@_kernel
def first_layer(inputs: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """The sums (unit, row) of a `padded` layer for `inputs` (row, input)."""
    given = np.zeros((len(layer) - 1, LANES), np.float32)
    result = np.empty((layer.shape[1], LANES), np.float32)
    sums = np.empty((layer.shape[1], len(inputs)), np.float32)
    for start in range(0, len(inputs), LANES):
        block = inputs[start : start + LANES]
        for column in range(block.shape[1]):
            for row in range(len(block)):
                given[column, row] = block[row, column]
        _dense(given, layer, result)
        _keep(result, sums, start)
    return sums


@_kernel
def later_layers(
    starts: np.ndarray,
    ends: np.ndarray,
    line: np.ndarray,
    share: np.ndarray,
    second: np.ndarray,
    third: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` (output, row) from first sums (unit, line), `share` of the way to `ends`."""
    hidden1 = np.zeros((len(starts), LANES + _RUN), np.float32)
    hidden2 = np.empty((second.shape[1], LANES), np.float32)
    result = np.empty((third.shape[1], LANES), np.float32)
    shares = np.zeros(LANES + _RUN, np.float32)
    for start in range(0, len(line), LANES):
        lines = line[start : start + LANES]
        for row in range(len(lines)):
            shares[row] = share[start + row]
        _interpolate(starts, ends, lines, shares, hidden1)
        _hardswish(hidden1)
        _dense(hidden1, second, hidden2)
        _hardswish(hidden2)
        _dense(hidden2, third, result)
        _keep(result, out, start)


@_kernel
def expand(
    terms: np.ndarray, basis: np.ndarray, mean: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    """Fill `rows` of `out` (curve, time, MLT) from `terms` (curve, term, row).

    The first curves add to `mean`.
    """
    last, mlts = len(basis) - 1, basis.shape[1]
    waves, start = np.zeros((len(basis) + 2, mlts), np.float32), np.empty(mlts, np.float32)
    waves[: len(basis)] = basis
    for curve in range(len(terms)):
        given, total = terms[curve], out[curve]
        for mlt in range(mlts):
            start[mlt] = mean[curve, mlt] if curve < len(mean) else 0
        # Two harmonics at a time; a missing second one meets waves of zeros.
        for k in range(1, len(basis), 4):
            w0, w1, w2, w3 = waves[k], waves[k + 1], waves[k + 2], waves[k + 3]
            for row in range(len(rows)):
                at = np.uint64(rows[row])
                constant, a, b = given[0, row], given[k, row], given[k + 1, row]
                c, d = given[min(k + 2, last), row], given[min(k + 3, last), row]
                for mlt in range(mlts):
                    before = start[mlt] + constant if k == 1 else total[at, mlt]
                    total[at, mlt] = before + a * w0[mlt] + b * w1[mlt] + c * w2[mlt] + d * w3[mlt]


@_kernel
def put_in_order(curves: np.ndarray) -> None:
    """Turn values and their distances to the band's edges into `CURVES` that never cross.

    Where one boundary is NaN, so is its band, and the other keeps its values.
    """
    flat, pole, narrowest = curves.reshape(len(curves), -1), np.float32(90), np.float32(NARROWEST)
    inner, outer, inner_low, outer_low = flat[0], flat[1], flat[2], flat[3]
    inner_high, outer_high = flat[4], flat[5]
    for at in range(len(inner)):
        poleward = _at_most(inner[at], pole)
        equatorward = _at_most(_at_most(outer[at], pole), poleward)
        lowest = equatorward - _at_least(outer_low[at], narrowest)
        highest = _at_most(poleward + _at_least(inner_high[at], narrowest), pole)
        low = _at_least(poleward - _at_least(inner_low[at], narrowest), lowest)
        high = _at_most(equatorward + _at_least(outer_high[at], narrowest), pole)
        inner[at], inner_low[at], inner_high[at] = poleward, low, highest
        outer[at], outer_low[at], outer_high[at] = equatorward, lowest, _at_most(high, highest)


@_kernel
def _at_most(value: np.float32, limit: np.float32) -> np.float32:
    """A value of NaN stays, and a limit of NaN is none."""
    return limit if value > limit else value


@_kernel
def _at_least(value: np.float32, limit: np.float32) -> np.float32:
    return limit if value < limit else value


@_kernel
def _interpolate(
    starts: np.ndarray, ends: np.ndarray, line: np.ndarray, share: np.ndarray, out: np.ndarray
) -> None:
    """One vector for each run of rows on a line. The next run overwrites what it spills."""
    first = 0
    while first < len(line):
        own, end = line[first], first + 1
        while end < min(len(line), first + _RUN) and line[end] == own:
            end += 1
        for unit in range(len(starts)):
            low, rise = starts[unit, own], ends[unit, own] - starts[unit, own]
            for step in range(_RUN):
                row = np.uint64(first + step)  # unsigned, so that it needs no check for wrapping
                out[unit, row] = low + share[row] * rise
        first = end


@_kernel
def _keep(lanes: np.ndarray, out: np.ndarray, start: int) -> None:
    for unit in range(len(out)):
        target = out[unit, start : start + LANES]
        for row in range(len(target)):
            target[row] = lanes[unit, row]


@_kernel
def _dense(x: np.ndarray, layer: np.ndarray, y: np.ndarray) -> None:
    """Four inputs into four outputs at a time, so that their weights stay in registers."""
    for o in range(0, len(y), 4):
        for each in range(o, o + 4):
            for lane in range(LANES):
                y[each, lane] = layer[-1, each]
        y0, y1, y2, y3 = y[o], y[o + 1], y[o + 2], y[o + 3]
        for i in range(0, len(x), 4):
            x0, x1, x2, x3 = x[i], x[i + 1], x[i + 2], x[i + 3]
            w = layer[i : i + 4, o : o + 4]
            a0, a1, a2, a3 = w[0, 0], w[1, 0], w[2, 0], w[3, 0]
            b0, b1, b2, b3 = w[0, 1], w[1, 1], w[2, 1], w[3, 1]
            c0, c1, c2, c3 = w[0, 2], w[1, 2], w[2, 2], w[3, 2]
            d0, d1, d2, d3 = w[0, 3], w[1, 3], w[2, 3], w[3, 3]
            for lane in range(LANES):
                p, q, r, s = x0[lane], x1[lane], x2[lane], x3[lane]
                y0[lane] = y0[lane] + a0 * p + a1 * q + a2 * r + a3 * s
                y1[lane] = y1[lane] + b0 * p + b1 * q + b2 * r + b3 * s
                y2[lane] = y2[lane] + c0 * p + c1 * q + c2 * r + c3 * s
                y3[lane] = y3[lane] + d0 * p + d1 * q + d2 * r + d3 * s


@_kernel
def _hardswish(values: np.ndarray) -> None:
    """Six times the hard swish; the next layer's weights hold the sixth."""
    for unit in range(len(values)):
        for lane in range(LANES):
            value = values[unit, lane]
            values[unit, lane] = value * min(
                max(value + np.float32(3), np.float32(0)), np.float32(6)
            )
