"""A matrix product in which every row meets exactly the same arithmetic.

BLAS rounds a row differently by its place in the matrix, so a record's last bits, and now and
then its label, would depend on where a batch began.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from magcat.regions.lanes import LANES, intrinsic
from magcat.regions.vector_math import kernel

ROWS, COLUMNS = 6, 2 * LANES
"""The block of the product that is summed in registers: twelve of them."""


def padded(right: np.ndarray) -> np.ndarray:
    """`right` with columns of zeros up to a multiple of COLUMNS."""
    out = np.zeros((len(right), -(-right.shape[1] // COLUMNS) * COLUMNS), np.float32)
    out[:, : right.shape[1]] = right
    return out


@kernel
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """out = left[:, :len(right)] @ right, for an `out` made of whole blocks."""
    rows, columns = out.shape
    if rows % ROWS or columns % COLUMNS or (rows, columns) != (len(left), right.shape[1]):
        raise ValueError("the product is not made of whole blocks")
    if left.shape[1] < len(right):
        raise ValueError("the factors do not fit each other")
    for row in range(0, rows, ROWS):
        for column in range(0, columns, COLUMNS):
            _block(left, right, out, row, column)


@intrinsic
def _block(typing: Any, left: Any, right: Any, out: Any, row: Any, column: Any) -> Any:
    """Written with explicit vectors, since the compiler will not find this blocking itself."""
    matrix = types.Array(types.float32, 2, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, right, out = (context.make_array(matrix)(context, builder, a) for a in arguments[:3])
        row, column = arguments[3:]
        vector = ir.VectorType(ir.FloatType(), COLUMNS)
        zeros, lane_zero = vector(None), ir.VectorType(ir.IntType(32), COLUMNS)(None)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{COLUMNS}f32"
        )

        def address(array: Any, i: Any, j: Any, kind: Any = vector) -> Any:
            pointer = cgutils.get_item_pointer(context, builder, matrix, array, [i, j])
            return builder.bitcast(pointer, kind.as_pointer())

        rows = [builder.add(row, row.type(offset)) for offset in range(ROWS)]
        sums = [cgutils.alloca_once_value(builder, zeros) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(right.shape, 0)) as loop:
            factors = builder.load(address(right, loop.index, column), align=4)
            for i, total in zip(rows, sums, strict=True):
                value = builder.load(address(left, i, loop.index, ir.FloatType()))
                value = builder.insert_element(zeros, value, ir.IntType(32)(0))
                spread = builder.shuffle_vector(value, zeros, lane_zero)
                builder.store(
                    builder.call(multiply_add, [spread, factors, builder.load(total)]), total
                )
        for i, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), address(out, i, column), align=4)

    return types.void(matrix, matrix, matrix, types.intp, types.intp), generate
