"""Ops that fail a run unless a condition holds. What is known already is checked at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from graphflow._src.core.build import (
    convert_alike,
    convert_to_tensor,
    get_static_value,
    make_op,
)
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.naming import composite, named
from graphflow._src.core.scopes import control_dependencies, name_scope
from graphflow._src.core.sparse_tensor import SparseTensor, convert_to_tensor_or_sparse_tensor
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arguments import required_name
from graphflow._src.ops.control import group, no_op, with_dependencies
from graphflow._src.ops.reductions import reduce_all, reduce_any
from graphflow._src.ops.typing import SparseLike
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import DType, as_dtype, int32


def require(condition: TensorLike, message: str, name: str | None = None) -> Operation:
    """An assertion with a fixed message, which does not interrupt a compiled step."""
    return make_op("Require", condition, message=message, name=name)


def checked(x: TensorLike, condition: TensorLike, message: str) -> Tensor:
    """`x`, once all of `condition` is known to hold."""
    return with_dependencies([require(condition, message)], x)


def Assert(
    condition: TensorLike,
    data: Sequence[TensorLike],
    summarize: int | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless `condition` holds, showing `summarize` elements of each of `data`."""
    with name_scope(name, "Assert", [condition, data]):
        if all(isinstance(item, str) for item in data):
            shown = " ".join(f"[{item!s}]" for item in data)
            return require(condition, f"assertion failed: {shown}", "Assert")
        return make_op("Assert", condition, data, summarize=3 if summarize is None else summarize)


class _Relation(NamedTuple):
    """A comparison, as a message words it, as an op, and for values that are known already."""

    wording: str
    op: Callable[[TensorLike, TensorLike], Tensor]
    on_arrays: np.ufunc


_RELATIONS = {
    "assert_equal": _Relation("==", m.equal, np.equal),
    "assert_none_equal": _Relation("!=", m.not_equal, np.not_equal),
    "assert_less": _Relation("<", m.less, np.less),
    "assert_less_equal": _Relation("<=", m.less_equal, np.less_equal),
    "assert_greater": _Relation(">", m.greater, np.greater),
    "assert_greater_equal": _Relation(">=", m.greater_equal, np.greater_equal),
    "assert_rank": _Relation("", m.equal, np.equal),
    "assert_rank_at_least": _Relation("at least ", m.greater_equal, np.greater_equal),
    "assert_rank_in": _Relation("in ", m.equal, np.equal),
}


def _text(message: object, claim: str) -> str:
    return claim if message is None else f"{message} {claim}"


def _holds(
    condition: Tensor,
    claim: str,
    data: Sequence[TensorLike] | None,
    summarize: int | None,
    message: TensorLike | None,
) -> Operation:
    if data is None:
        data = [claim] if message is None else [message, claim]
    return Assert(condition, data, summarize)


def _assert_comparison(
    default_name: str,
    x: TensorLike,
    y: TensorLike,
    data: Sequence[TensorLike] | None,
    summarize: int | None,
    message: TensorLike | None,
    name: str | None,
) -> Operation:
    symbol, compare, known = _RELATIONS[default_name]
    with name_scope(name, default_name, [x, y]):
        x, y = convert_alike(x, y)
        claim = f"Condition x {symbol} y did not hold element-wise: x is {x.name}, y is {y.name}"
        condition, left, right = compare(x, y), get_static_value(x), get_static_value(y)
        if left is not None and right is not None and not np.all(known(left, right)):
            values = f"{claim}, with the values {left} and {right}"
            raise InvalidArgumentError.because(_text(message, values))
        return _holds(condition, claim, data, summarize, message)


def assert_equal(
    x: TensorLike,
    y: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless `x == y` for every pair of elements."""
    return _assert_comparison("assert_equal", x, y, data, summarize, message, name)


def assert_none_equal(
    x: TensorLike,
    y: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless `x != y` for every pair of elements."""
    return _assert_comparison("assert_none_equal", x, y, data, summarize, message, name)


def assert_less(
    x: TensorLike,
    y: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless `x < y` for every pair of elements."""
    return _assert_comparison("assert_less", x, y, data, summarize, message, name)


def assert_less_equal(
    x: TensorLike,
    y: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless `x <= y` for every pair of elements."""
    return _assert_comparison("assert_less_equal", x, y, data, summarize, message, name)


def assert_greater(
    x: TensorLike,
    y: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless `x > y` for every pair of elements."""
    return _assert_comparison("assert_greater", x, y, data, summarize, message, name)


def assert_greater_equal(
    x: TensorLike,
    y: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless `x >= y` for every pair of elements."""
    return _assert_comparison("assert_greater_equal", x, y, data, summarize, message, name)


def assert_positive(
    x: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless every element of `x` is above zero."""
    return assert_greater(x, 0, data, summarize, message, name or "assert_positive")


def assert_negative(
    x: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless every element of `x` is below zero."""
    return assert_less(x, 0, data, summarize, message, name or "assert_negative")


def assert_non_positive(
    x: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless every element of `x` is zero or less."""
    return assert_less_equal(x, 0, data, summarize, message, name or "assert_non_positive")


def assert_non_negative(
    x: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless every element of `x` is zero or more."""
    return assert_greater_equal(x, 0, data, summarize, message, name or "assert_non_negative")


def assert_near(
    x: TensorLike,
    y: TensorLike,
    rtol: TensorLike | None = None,
    atol: TensorLike | None = None,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless `abs(x - y) <= atol + rtol * abs(y)` everywhere.

    Both tolerances default to ten times the dtype's epsilon.
    """
    with name_scope(name, "assert_near", [x, y, rtol, atol]):
        x, y = convert_alike(x, y)
        rtol, atol = (10 * x.dtype.finfo.eps if t is None else t for t in (rtol, atol))
        claim = f"x and y are not equal to tolerance: x is {x.name}, y is {y.name}"
        return _holds(abs(x - y) <= atol + rtol * abs(y), claim, data, summarize, message)


def _assert_rank(
    default_name: str,
    x: TensorLike | SparseLike,
    rank: TensorLike,
    data: Sequence[TensorLike] | None,
    summarize: int | None,
    message: TensorLike | None,
    name: str | None,
) -> Operation:
    wording, compare, known = _RELATIONS[default_name]
    with name_scope(name, default_name, [x]):
        x = convert_to_tensor_or_sparse_tensor(x, name="x")
        ranks = convert_to_tensor(rank, int32, "rank")
        wanted = get_static_value(ranks)
        claim = f"{x} must have rank {wording}{ranks.name if wanted is None else wanted}"
        if x.shape.rank is not None and wanted is not None:
            if not np.any(known(x.shape.rank, wanted)):
                raise ValueError(_text(message, claim))
            return no_op()
        actual = arrays.size(x.dense_shape) if isinstance(x, SparseTensor) else arrays.rank(x)
        return _holds(reduce_any(compare(actual, ranks)), claim, data, summarize, message)


def assert_rank(
    x: TensorLike | SparseLike,
    rank: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless `x` has `rank` axes."""
    return _assert_rank("assert_rank", x, rank, data, summarize, message, name)


def assert_rank_at_least(
    x: TensorLike | SparseLike,
    rank: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless `x` has `rank` axes or more."""
    return _assert_rank("assert_rank_at_least", x, rank, data, summarize, message, name)


def assert_rank_in(
    x: TensorLike | SparseLike,
    ranks: Iterable[TensorLike],
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless the number of axes of `x` is among `ranks`."""
    return _assert_rank("assert_rank_in", x, list(ranks), data, summarize, message, name)


def assert_scalar(
    tensor: TensorLike, name: str | None = None, message: TensorLike | None = None
) -> Tensor:
    """`tensor` as a Tensor. Raises ValueError unless it is known to have no axes."""
    x = convert_to_tensor(tensor, name=name)
    if x.type.rank != 0:
        raise ValueError(_text(message, f"Expected a scalar, but got {x!r}"))
    return x


def assert_type(
    tensor: TensorLike | SparseTensor,
    tf_type: DTypeLike,
    message: TensorLike | None = None,
    name: str | None = None,
) -> Operation:
    """An op that does nothing. Raises TypeError unless `tensor` has the dtype `tf_type`."""
    x = tensor if isinstance(tensor, SparseTensor) else convert_to_tensor(tensor)
    if x.dtype != tf_type:
        raise TypeError(_text(message, f"{x!r} must be of type {as_dtype(tf_type).name}"))
    return no_op(name)


def assert_integer(
    x: TensorLike, message: TensorLike | None = None, name: str | None = None
) -> Operation:
    """An op that does nothing. Raises TypeError unless `x` has an integer dtype."""
    if not (x := convert_to_tensor(x)).dtype.is_integer:
        raise TypeError(_text(message, f"{x!r} must be of an integer type"))
    return no_op(name)


def assert_same_float_dtype(
    tensors: Iterable[Operand | SparseTensor | None] | None = None, dtype: DTypeLike | None = None
) -> DType:
    """The one float dtype of `tensors` and `dtype`, or float32 if neither is given."""
    found = {x.dtype for x in tensors or () if x is not None}
    if dtype:
        found.add(as_dtype(dtype))
    if len(found) > 1 or not all(x.is_floating for x in found):
        raise ValueError(f"Expected one floating point type, but got {sorted(map(repr, found))}")
    return found.pop() if found else as_dtype("float32")


def assert_proper_iterable(values: object) -> None:
    """Raise TypeError unless `values` is an iterable other than a tensor, an array or a string."""
    single = isinstance(values, (Operand, SparseTensor, np.ndarray, str, bytes))
    if single or not isinstance(values, Iterable):
        raise TypeError(f"Expected a list or the like, but got {type(values).__name__}")


def is_numeric_tensor(tensor: object) -> bool:
    """Whether `tensor` is a Tensor of numbers."""
    return isinstance(tensor, Tensor) and tensor.dtype.is_numeric


def is_non_decreasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether no element of `x`, in row-major order, is below the one before it."""
    with name_scope(name, "is_non_decreasing", [x]):
        flat = arrays.reshape(x, [-1])
        return reduce_all(flat[:-1] <= flat[1:])


def is_strictly_increasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether every element of `x`, in row-major order, is above the one before it."""
    with name_scope(name, "is_strictly_increasing", [x]):
        flat = arrays.reshape(x, [-1])
        return reduce_all(flat[:-1] < flat[1:])


def verify_tensor_all_finite(
    t: TensorLike | None = None,
    msg: str | None = None,
    name: str | None = None,
    x: TensorLike | None = None,
    message: str | None = None,
) -> Tensor:
    """The tensor, or a failed run that reports the message if it holds a NaN or an infinity."""
    text = required_name("message", message, "msg", msg)
    x = required_name("x", x, "t", t)
    with composite(name, "VerifyFinite", [x]):
        return named(m.check_numerics(x, text), "control_dependency")


def add_check_numerics_ops() -> Operation:
    """An op that checks every float tensor built so far, and reports the first that fails."""
    checks: list[Tensor] = []
    for op in list(get_default_graph().operations):
        for output in op.outputs:
            if output.dtype.is_floating and op.region is None:
                with control_dependencies(checks[-1:]):
                    checks.append(m.check_numerics(output, output.name))
    return group(checks[-1:])
