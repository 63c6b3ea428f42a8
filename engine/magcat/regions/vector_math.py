"""Logarithm and exponential in plain arithmetic, good to float32 rounding.

The compiler turns loops over these into vector instructions, which it cannot do with calls to
the C library.
"""

from functools import partial
from typing import Any

import numba
import numpy as np
from numpy import float32, int32

from magcat.regions.lanes import Lanes, exponent, mantissa

_compiled: Any = partial(numba.njit, error_model="numpy", fastmath={"contract"})
kernel = _compiled(cache=True, nogil=True)
inlined = _compiled(forceinline=True, no_cpython_wrapper=True, _nrt=False)
"""For what only kernels call. It may not allocate, and so counts no references to arrays."""
summing_kernel = _compiled(cache=True, nogil=True, fastmath={"contract", "reassoc"})
"""For sums along one record, whose order may change but is the same for every record."""

_MANTISSA_BITS = 23
_LN2, _LN10 = float(np.log(2)), float(np.log(10))


@inlined
def log10(x: Lanes) -> Lanes:
    """For a positive, finite `x` only."""
    # ln m = 2 artanh s, and |s| < 0.172 for m within a factor √2 of 1.
    s = (mantissa(x) - 1) / (mantissa(x) + 1)
    s2 = s * s
    artanh = s * (1 + s2 * (1 / 3 + s2 * (1 / 5 + s2 * (1 / 7))))
    return artanh * (2 / _LN10) + exponent(x) * (_LN2 / _LN10)


@inlined
def exp(x: float32) -> float32:
    """Levels off beyond ±60, so that nothing made from it overflows or goes subnormal."""
    x = x if x > float32(-60) else float32(-60)
    x = x if x < float32(60) else float32(60)
    power = np.rint(x * float32(1 / _LN2))
    r = x - power * float32(_LN2)
    tail = float32(1 / 6) + r * (float32(1 / 24) + r * (float32(1 / 120) + r * float32(1 / 720)))
    series = float32(1) + r * (float32(1) + r * (float32(1 / 2) + r * tail))
    return series * int32((int32(power) + 127) << _MANTISSA_BITS).view(float32)
