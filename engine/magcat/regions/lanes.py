"""Explicit vectors of float32 for numba: as many lanes as one of the processor's registers holds.

A record's rows are too short for the compiler's own vectoriser, which leaves most of each to
scalar code. Arithmetic and comparisons work lane by lane, and a number stands for all lanes.
Offsets count the elements of a contiguous array, and nothing checks them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import lower_builtin, models, register_model, type_callable

_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
if _FEATURES is None:
    _FEATURES = codegen.get_host_cpu_features()
LANES = 16 if "+avx512f" in _FEATURES else 8
Lanes = Any
"""Exists only in compiled code."""
intrinsic: Any = extending.intrinsic  # numba's own types count the context as an argument

_INT = ir.IntType(32)
_FLOATS, _INTS, _BITS = (ir.VectorType(t, LANES) for t in (ir.FloatType(), _INT, ir.IntType(1)))
_MANTISSA_BITS, _ROOT_HALF_BITS = 23, 0x3F3504F3


class _Vector(types.Type):
    pass


_VALUES, _MASK = _Vector("lanes"), _Vector("lane_mask")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _VALUES else _BITS)


def _spread(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, LANES)(None)
    return builder.shuffle_vector(
        builder.insert_element(empty, scalar, _INT(0)), empty, _INTS(None)
    )


def _lowered(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Give `emit` the builder and the arguments, with each number spread over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [
            value
            if isinstance(kind, _Vector)
            else _spread(builder, context.cast(builder, value, kind, types.float32))
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return generate


def _define(function: Any, result: _Vector, emit: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> _Vector | None:
        return result if isinstance(left, _Vector) or isinstance(right, _Vector) else None

    type_callable(function)(lambda context: typer)
    for kinds in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(function, *kinds)(_lowered(emit))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


_define(operator.add, _VALUES, ir.IRBuilder.fadd)
_define(operator.sub, _VALUES, ir.IRBuilder.fsub)
_define(operator.mul, _VALUES, ir.IRBuilder.fmul)
_define(operator.truediv, _VALUES, ir.IRBuilder.fdiv)
_define(operator.lt, _MASK, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.le, _MASK, lambda builder, a, b: builder.fcmp_ordered("<=", a, b))
_define(operator.gt, _MASK, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(operator.ge, _MASK, lambda builder, a, b: builder.fcmp_ordered(">=", a, b))


def _operation(result: Any, emit: Callable[..., Any]) -> Any:
    """A function for compiled code, with the parameters of `emit` after the builder."""
    generate = _lowered(emit)
    typers = [
        lambda _, a: (result(a), generate),
        lambda _, a, b: (result(a, b), generate),
        lambda _, a, b, c: (result(a, b, c), generate),
    ]
    return intrinsic(typers[emit.__code__.co_argcount - 2])


def _pick(builder: Any, values: Any, places: Any) -> Any:
    places = builder.fptosi(places, _INTS)
    if "+avx2" in _FEATURES:
        name = "avx512.permvar.sf.512" if LANES == 16 else "avx2.permps"
        return _call(builder, f"llvm.x86.{name}", _FLOATS, values, places)
    places, picked = builder.and_(places, _INTS([LANES - 1] * LANES)), values
    for lane in map(_INT, range(LANES)):
        value = builder.extract_element(values, builder.extract_element(places, lane))
        picked = builder.insert_element(picked, value, lane)
    return picked


def _exponent_bits(builder: Any, x: Any) -> Any:
    above = builder.sub(builder.bitcast(x, _INTS), _INTS([_ROOT_HALF_BITS] * LANES))
    return builder.and_(above, _INTS([-1 << _MANTISSA_BITS] * LANES))


def _reduction(name: str) -> Any:
    name = f"llvm.vector.reduce.{name}.v{LANES}i32"
    return _operation(
        types.int32, lambda builder, x: _call(builder, name, _INT, builder.fptosi(x, _INTS))
    )


spread = _operation(_VALUES, lambda builder, number: number)
where = _operation(_VALUES, lambda builder, mask, yes, no: builder.select(mask, yes, no))
pick = _operation(_VALUES, _pick)
"""Lane i takes `values[places[i] % LANES]`."""
magnitude = _operation(
    _VALUES, lambda builder, x: _call(builder, f"llvm.fabs.v{LANES}f32", _FLOATS, x)
)
exponent = _operation(
    _VALUES,
    lambda builder, x: builder.sitofp(
        builder.ashr(_exponent_bits(builder, x), _INTS([_MANTISSA_BITS] * LANES)), _FLOATS
    ),
)
mantissa = _operation(
    _VALUES,
    lambda builder, x: builder.bitcast(
        builder.sub(builder.bitcast(x, _INTS), _exponent_bits(builder, x)), _FLOATS
    ),
)
"""A positive x is mantissa × 2 ** exponent, with the mantissa within a factor √2 of 1."""
least, greatest = _reduction("smin"), _reduction("smax")
"""Among lanes that hold whole numbers."""


def _span(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """The address, the alignment and the mask of an array's `count` elements from `offset`."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    address = builder.bitcast(builder.gep(array.data, [arguments[1]]), _FLOATS.as_pointer())
    count = _spread(builder, builder.trunc(arguments[2], _INT))
    return address, _INT(4), builder.icmp_signed("<", _INTS(list(range(LANES))), count)


def _is_plain(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@intrinsic
def load(typing: Any, array: Any, offset: Any, count: Any, spare: Any) -> Any:
    """Up to `count` elements. The other lanes hold `spare`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        span, spare = _span(context, builder, signature, arguments), _spread(builder, arguments[3])
        return _call(builder, f"llvm.masked.load.v{LANES}f32.p0", _FLOATS, *span, spare)

    signature = _VALUES(array, types.intp, types.intp, types.float32)
    return (signature, generate) if _is_plain(array) else None


@intrinsic
def store(typing: Any, array: Any, offset: Any, count: Any, values: Any) -> Any:
    """Up to `count` lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        span, (*_, count, values) = _span(context, builder, signature, arguments), arguments
        with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
            with whole:  # on AMD's processors, a masked store is slow
                builder.store(values, span[0], align=4)
            with part:
                _call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), values, *span)

    signature = types.void(array, types.intp, types.intp, _VALUES)
    return (signature, generate) if _is_plain(array) else None


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start to bring an element into the cache. It may lie past the array's end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(data, [arguments[1]])
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return types.void(array, types.intp), generate
