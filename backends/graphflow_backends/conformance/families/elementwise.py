"""Samples of the elementwise ops."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from graphflow_backends.conformance.samples import Draw, Reference, sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import (
    BOOL,
    FLOATS,
    INDICES,
    NUMBERS,
    Array,
    float32,
    float64,
    int16,
    int32,
    int64,
    uint8,
    uint32,
    uint64,
)

# Takes a Draw and sizes.
Drawer = Callable[..., Array]

NAN, INF = math.nan, math.inf
_SPECIAL = [NAN, -INF, -1000, -1, -0.0, 0, 0.5, 1, 2.5, 1000, INF]


def _polygamma(order: int, x: Array) -> Array:
    """The defining series, with the integral for its tail."""
    terms = x[..., None] + np.arange(20000)
    edge = terms[..., -1] + 0.5
    if order == 0:
        return np.asarray(np.log(edge) - (1 / terms).sum(-1) + 1 / (24 * edge**2))
    total = (terms ** -(order + 1.0)).sum(-1) + edge**-order / order
    return np.asarray((-1) ** (order + 1) * math.factorial(order) * total)


def _unary(op: str, reference: Reference, low: float = -2, high: float = 2) -> None:
    sample(
        op,
        reference,
        lambda d: [d(2, 5, low=low, high=high)],
        lambda d: [d(low=low, high=high)],
        lambda d: [d(0, 2)],
    )
    if op not in ("Lgamma", "Digamma", "Invert", "LogicalNot"):
        sample(op, reference, lambda d: [d.of(_SPECIAL)], dtypes=[float32], wrt=())


_ANYWHERE: dict[str, Reference] = {
    "Neg": np.negative,
    "Square": np.square,
    "Round": np.rint,
    "Sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "Erf": np.vectorize(math.erf, "d"),
    "Erfc": np.vectorize(math.erfc, "d"),
    "LogicalNot": np.logical_not,
    "Invert": np.invert,
    "IsNan": np.isnan,
    "IsInf": np.isinf,
    "IsFinite": np.isfinite,
    "Relu": lambda x: np.maximum(x, 0),
    "Elu": lambda x: np.where(x < 0, np.exp(x) - 1, x),
    "Selu": lambda x: np.where(x < 0, 1.7580993408473766 * np.expm1(x), 1.0507009873554805 * x),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Softsign": lambda x: x / (1 + abs(x)),
    **{
        name.capitalize(): getattr(np, name)
        for group in (
            ("abs", "sign", "floor", "ceil", "rint", "exp", "expm1"),
            ("sin", "cos", "atan", "sinh", "cosh", "tanh", "asinh"),
        )
        for name in group
    },
}
_ON_POSITIVES: dict[str, Reference] = {
    "Log": np.log,
    "Log1p": np.log1p,
    "Sqrt": np.sqrt,
    "Rsqrt": lambda x: 1 / np.sqrt(x),
    "Reciprocal": np.reciprocal,
    "Lgamma": np.vectorize(math.lgamma, "d"),
    "Digamma": lambda x: _polygamma(0, x),
}
for _op, _reference in _ANYWHERE.items():
    _unary(_op, _reference)
for _op, _reference in _ON_POSITIVES.items():
    _unary(_op, _reference, 0.3, 3)
for _op in ("Asin", "Acos", "Atanh", "Tan"):
    _unary(_op, getattr(np, _op.lower()), -0.9, 0.9)
_unary("Acosh", np.acosh, 1.2, 3)
_unary("Relu6", lambda x: np.clip(x, 0, 6), -4, 10)
sample(
    "Lgamma",
    lambda x: np.array([INF, INF, math.lgamma(-1.5)]),
    lambda d: [d.of([0, -2, -1.5])],
    wrt=(),
)
sample("Digamma", lambda x: _polygamma(0, x), lambda d: [d.of([-0.4, -2.75])])
sample("Polygamma", _polygamma, lambda d: [1, d.positive(4)], lambda d: [3, d(2, 2, low=1, high=3)])


def _nonzero(d: Draw, *shape: int) -> Array:
    magnitudes = d.positive(*shape)
    return magnitudes if d.dtype.is_unsigned else np.where(d(*shape) < 0, -magnitudes, magnitudes)


def _binary(
    op: str, reference: Reference, left: Drawer = Draw.__call__, right: Drawer = Draw.__call__
) -> None:
    sample(
        op,
        reference,
        lambda d: [left(d, 2, 5), right(d, 2, 5)],
        lambda d: [left(d, 2, 1, 3), right(d, 2, 1)],
        lambda d: [left(d), right(d, 3)],
        lambda d: [left(d, 0, 3), right(d, 1)],
    )


def _every_pair(d: Draw) -> list[Array]:
    return [d.of(_SPECIAL)[:, None], d.of(_SPECIAL)]


def _truncated(x: Array, y: Array) -> Array:
    return np.trunc(x / y)


_TOTAL: dict[str, Reference] = {
    "Add": np.add,
    "AddV2": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "SquaredDifference": lambda x, y: np.square(x - y),
    "MulNoNan": lambda x, y: np.where(y == 0, 0, x * y),
    "Atan2": np.atan2,
    "Equal": np.equal,
    "NotEqual": np.not_equal,
    "Less": np.less,
    "LessEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterEqual": np.greater_equal,
}
_DIVISIONS: dict[str, Reference] = {
    "RealDiv": np.divide,
    "DivNoNan": lambda x, y: np.where(y == 0, 0, x / y),
    "Xdivy": lambda x, y: np.where(x == 0, 0, x / y),
}
_INTEGER_DIVISIONS: dict[str, Reference] = {
    "FloorDiv": lambda x, y: np.floor(x / y),
    "FloorMod": np.mod,
    "TruncateDiv": _truncated,
    "TruncateMod": np.fmod,
}
for _op, _reference in _TOTAL.items():
    _binary(_op, _reference)
for _op, _reference in (_DIVISIONS | _INTEGER_DIVISIONS).items():
    _binary(_op, _reference, right=_nonzero)
for _op, _reference in (_TOTAL | _DIVISIONS).items():
    sample(_op, _reference, _every_pair, dtypes=[float32], wrt=())
for _op, _reference in _INTEGER_DIVISIONS.items():
    sample(_op, InvalidArgumentError, lambda d: [d(3), d.of([1, 0, 2])], dtypes=INDICES)
sample(
    "FloorDiv",
    np.floor_divide,
    lambda d: [d.of([d.dtype.min, d.dtype.max]), d.of([-1, 7])],
    dtypes=INDICES,
)
sample(
    "FloorMod", np.mod, lambda d: [d.of([d.dtype.min, d.dtype.max]), d.of([-1, 7])], dtypes=INDICES
)
for _op in ("Add", "Mul"):
    sample(_op, _TOTAL[_op], lambda d: [d.of([d.dtype.max, 3]), d.of(2)], dtypes=NUMBERS - FLOATS)

_binary("Pow", np.power, Draw.positive, lambda d, *shape: d(*shape, low=0, high=0.7))
sample("Pow", np.power, _every_pair, dtypes=[float64], wrt=())
sample("Pow", np.power, lambda d: [d.of([-1, 3, 0, 2]), d.of([101, 19, 0, 70])], dtypes=INDICES)
sample("Pow", InvalidArgumentError, lambda d: [d(2), d.of([1, -1])], dtypes=INDICES)
_binary("Xlogy", lambda x, y: np.where(x == 0, 0, x * np.log(y)), right=Draw.positive)
_binary("LogicalAnd", np.logical_and)
_binary("LogicalOr", np.logical_or)
_binary("BitwiseAnd", np.bitwise_and)
_binary("BitwiseOr", np.bitwise_or)
_binary("BitwiseXor", np.bitwise_xor)
_binary("LeftShift", np.left_shift, right=Draw.positive)
_binary("RightShift", np.right_shift, right=Draw.positive)

for _target in sorted(NUMBERS | BOOL, key=str):
    sample(
        "Cast",
        lambda x: x,
        lambda d: [d(6, low=0, high=5)],
        dtype=_target,
        out=(_target,),
        wrt=None if _target is float64 else (),
    )
sample(
    "Cast", lambda x: x, lambda d: [d(6)], dtypes=NUMBERS | BOOL, dtype=int64, out=(int64,), wrt=()
)


def _giving(result: Array) -> Callable[[Array], Array]:
    return lambda x: result


# TensorFlow's numbers on x86, for every CPU. A vector loop may differ from that of its last few.
_UNFIT = [NAN, INF, -INF, -1.5, 300.5, -300.5, 2.0**31, -(2.0**32) - 512, 2.0**63 + 2**40]
_LOW32, _LOW64 = int32.min, int64.min
for _target, _integers in {
    uint8: [0, 0, 0, 255, 44, 212, 0, 0, 0],
    int16: [0, 0, 0, -1, 300, -300, 0, 0, 0],
    int32: [*[_LOW32] * 3, -1, 300, -300, *[_LOW32] * 3],
    uint32: [0, 0, 0, 2**32 - 1, 300, 2**32 - 300, 2**31, 2**32 - 512, 0],
    int64: [*[_LOW64] * 3, -1, 300, -300, 2**31, -(2**32) - 512, _LOW64],
    uint64: [
        2**63,
        0,
        2**63,
        2**64 - 1,
        300,
        2**64 - 300,
        2**31,
        2**64 - 2**32 - 512,
        2**63 + 2**40,
    ],
}.items():
    sample(
        "Cast",
        _giving(np.array(_integers * 5, _target.numpy)),
        lambda d: [d.of(_UNFIT * 5)],
        dtypes=(float32, float64),
        dtype=_target,
        out=(_target,),
        wrt=(),
    )

sample("AddN", lambda *xs: sum(xs), lambda d: [d(2, 3), d(2, 3), d(2, 3)], lambda d: [d()])
sample("AddN", InvalidArgumentError, lambda d: [d(1), d(3)])
_MASK = np.array([True, False, True])
sample(
    "Select",
    lambda c, x, y: np.where(c.T, x.T, y.T).T,
    lambda d: [_MASK, d(3, 3), d(3, 3)],
    lambda d: [np.eye(2, dtype=bool), d(2, 2), d(2, 2)],
    lambda d: [np.array(False), d(2), d(2)],
)
sample("SelectV2", np.where, lambda d: [_MASK, d(2, 1), d()], lambda d: [_MASK[:0], d(0), d(2, 1)])
sample("CheckNumerics", lambda x: x, lambda d: [d(3)], lambda d: [d(0)], message="x")
sample(
    "CheckNumerics",
    InvalidArgumentError,
    lambda d: [d.of([1, NAN])],
    lambda d: [d.of(-INF)],
    message="{0}",
)
