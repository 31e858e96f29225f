"""The one table of elementwise primitives as vector instructions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from graphflow_backends.fused.kernels import Expr
from graphflow_backends.plugins.native.functions import exponential, periodic, special
from graphflow_backends.plugins.native.functions.floats import with_fma
from graphflow_backends.plugins.native.lanes import (
    ARITHMETIC,
    Emitter,
    Lanes,
    at_least,
    at_most,
    cast,
    floored,
    integer_power,
    select,
    through_float32,
)
from graphflow_format.ir.dtypes import float16, float32, int32, uint16, uint32, uint64

__all__ = ["EXPRESSIONS", "Lanes", "cast", "computed", "evaluate", "select"]


def _rounded(x: Lanes) -> Lanes:
    """To the nearest bfloat16, with ties to the even one."""
    bits = x.converted("bitcast", int32)
    nearest = (bits + 0x7FFF + ((bits >> 16) & 1)) & -0x10000
    return select(x.differs(x), x, nearest.converted("bitcast", float32))


def _bfloat16(x: Lanes) -> Lanes:
    """In one instruction, which each CPU that multiplies pairs has."""
    kind = f"<{x.vector.lanes} x bfloat>"
    narrow = x.function.value(f"fptrunc {x.vector} to {kind}")
    return x.result(f"bitcast {kind} {narrow} to <{x.vector.lanes} x i16>", uint16)


def _pair(first: Lanes, second: Lanes) -> Lanes:
    low, high = (cast(_bfloat16(x), uint32) for x in (first, second))
    return (low | (high << 16)).converted("bitcast", float32)


def _sort_key(x: Lanes) -> Lanes:
    """Unsigned, and in the order of `x`. Both zeros are equal, and NaN is last."""
    key = uint64 if x.dtype.size > 4 else uint32
    sign = 1 << 8 * key.size - 1
    if not x.dtype.is_floating:
        return cast(x, key) ^ (sign if x.dtype.numpy.kind == "i" else 0)
    x = (cast(x, float32) if x.dtype is float16 else x) + 0
    return select(x.differs(x), key.max, x.bits() ^ select(x < 0, x.bits().like(key.max), sign))


def _by_kind(floats: Emitter, integers: Emitter) -> Emitter:
    return lambda x, y: (floats if x.dtype.is_floating else integers)(x, y)


_FUNCTIONS: dict[str, Emitter] = {
    "exp": exponential.exp,
    "expm1": exponential.expm1,
    "log": exponential.log,
    "log1p": exponential.log1p,
    "sinh": exponential.sinh,
    "cosh": exponential.cosh,
    "tanh": exponential.tanh,
    "asinh": exponential.asinh,
    "acosh": exponential.acosh,
    "atanh": exponential.atanh,
    "pow": _by_kind(with_fma("pow", exponential.power), integer_power),
    "sin": with_fma("sin", periodic.sin),
    "cos": with_fma("cos", periodic.cos),
    "tan": with_fma("tan", periodic.tan),
    "asin": periodic.asin,
    "acos": periodic.acos,
    "atan": periodic.atan,
    "atan2": periodic.atan2,
    "floor_mod": _by_kind(periodic.floor_mod, lambda x, y: floored(x, y)[1]),
    "erf": special.erf,
    "erfc": with_fma("erfc", special.erfc),
    "lgamma": special.lgamma,
    "polygamma": special.polygamma,
}

EXPRESSIONS: dict[str, Emitter] = {
    **ARITHMETIC,
    **{name: through_float32(emit) for name, emit in _FUNCTIONS.items()},
    # No primitives: these serve sorts, depthwise filters, and products in bfloat16.
    "sort_key": _sort_key,
    "multiply_add": Lanes.times_plus,
    "rounded": _rounded,
    "bfloat16": _bfloat16,
    "pair": _pair,
}
# These take fewer instructions where the limit is known not to be NaN.
_LIMITED = {"maximum": at_least, "minimum": at_most}


def evaluate(expr: Expr, operands: Sequence[Lanes]) -> Lanes:
    """An expression that is neither a load nor a number, from the values of its arguments."""
    if expr.op == "cast":
        return cast(operands[0], expr.dtype)
    if expr.op in _LIMITED:
        for at, limit in enumerate(expr.args):
            if limit.op == "number" and not math.isnan(limit.detail):
                return _LIMITED[expr.op](operands[1 - at], operands[at])
    return EXPRESSIONS[expr.op](*operands, **(expr.detail or {}))


def computed(expressions: Sequence[Expr], leaf: Callable[[Expr], Lanes]) -> dict[Expr, Lanes]:
    """The values of expressions that are `in_order`. `leaf` gives those of loads and numbers."""
    values: dict[Expr, Lanes] = {}
    for expr in expressions:
        values[expr] = evaluate(expr, [values[x] for x in expr.args]) if expr.args else leaf(expr)
    return values
