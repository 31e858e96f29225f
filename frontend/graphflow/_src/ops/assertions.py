"""Ops that fail a run unless a condition holds. What is known already is checked at once."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from graphflow._src.core.build import (
    convert_alike,
    convert_to_tensor,
    either_name,
    get_static_value,
    make_op,
)
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.naming import composite, named
from graphflow._src.core.scopes import control_dependencies, name_scope
from graphflow._src.core.sparse_tensor import SparseTensor, is_sparse
from graphflow._src.core.tensor import Operand, Operation, Tensor, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.control import group, no_op, with_dependencies
from graphflow._src.ops.reductions import reduce_all, reduce_any
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import as_dtype, int32


def require(condition: TensorLike, message: str, name: str | None = None) -> Operation:
    """An assertion with a fixed message, which does not interrupt a compiled step."""
    return make_op("Require", condition, message=message, name=name)


def checked(x: TensorLike, condition: TensorLike, message: str) -> Any:
    """`x`, once all of `condition` is known to hold."""
    return with_dependencies([require(condition, message)], x)


def Assert(
    condition: TensorLike, data: Sequence[Any], summarize: int | None = None, name: Any = None
) -> Operation:
    with name_scope(name, "Assert", [condition, data]):
        if all(isinstance(item, str) for item in data):
            shown = " ".join(f"[{item}]" for item in data)
            return require(condition, f"assertion failed: {shown}", "Assert")
        return make_op("Assert", condition, data, summarize=3 if summarize is None else summarize)


def _text(message: Any, claim: str) -> str:
    return claim if message is None else f"{message} {claim}"


def _holds(condition: Tensor, claim: str, data: Any, summarize: Any, message: Any) -> Operation:
    if data is None:
        data = [claim] if message is None else [message, claim]
    return Assert(condition, data, summarize)


def _comparison(
    default_name: str, symbol: str, compare: Callable[..., Tensor], known: Callable[..., Any]
) -> Callable[..., Operation]:
    def function(
        x: TensorLike,
        y: TensorLike,
        data: Any = None,
        summarize: int | None = None,
        message: Any = None,
        name: str | None = None,
    ) -> Operation:
        with name_scope(name, default_name, [x, y]):
            x, y = convert_alike(x, y)
            claim = (
                f"Condition x {symbol} y did not hold element-wise: x is {x.name}, y is {y.name}"
            )
            condition, left, right = compare(x, y), get_static_value(x), get_static_value(y)
            if left is not None and right is not None and not np.all(known(left, right)):
                values = f"{claim}, with the values {left} and {right}"
                raise InvalidArgumentError.because(_text(message, values))
            return _holds(condition, claim, data, summarize, message)

    return function


assert_equal = _comparison("assert_equal", "==", m.equal, operator.eq)
assert_none_equal = _comparison("assert_none_equal", "!=", m.not_equal, operator.ne)
assert_less = _comparison("assert_less", "<", m.less, operator.lt)
assert_less_equal = _comparison("assert_less_equal", "<=", m.less_equal, operator.le)
assert_greater = _comparison("assert_greater", ">", m.greater, operator.gt)
assert_greater_equal = _comparison("assert_greater_equal", ">=", m.greater_equal, operator.ge)


def _sign(default_name: str, compare: Callable[..., Operation]) -> Callable[..., Operation]:
    def function(
        x: TensorLike,
        data: Any = None,
        summarize: int | None = None,
        message: Any = None,
        name: str | None = None,
    ) -> Operation:
        return compare(x, 0, data, summarize, message, name or default_name)

    return function


assert_positive = _sign("assert_positive", assert_greater)
assert_negative = _sign("assert_negative", assert_less)
assert_non_positive = _sign("assert_non_positive", assert_less_equal)
assert_non_negative = _sign("assert_non_negative", assert_greater_equal)


def assert_near(
    x: TensorLike,
    y: TensorLike,
    rtol: TensorLike = None,
    atol: TensorLike = None,
    data: Any = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Operation:
    with name_scope(name, "assert_near", [x, y, rtol, atol]):
        x, y = convert_alike(x, y)
        rtol, atol = (10 * np.finfo(x.dtype.numpy).eps if t is None else t for t in (rtol, atol))
        claim = f"x and y are not equal to tolerance: x is {x.name}, y is {y.name}"
        return _holds(abs(x - y) <= atol + rtol * abs(y), claim, data, summarize, message)


def _rank_assertion(
    default_name: str, wording: str, compare: Callable[..., Tensor], known: Callable[..., Any]
) -> Callable[..., Operation]:
    def function(
        x: TensorLike,
        rank: Any,
        data: Any = None,
        summarize: int | None = None,
        message: Any = None,
        name: str | None = None,
    ) -> Operation:
        with name_scope(name, default_name, [x]):
            x = SparseTensor.from_value(x) if is_sparse(x) else convert_to_tensor(x, name="x")
            ranks = convert_to_tensor(rank, int32, "rank")
            wanted = get_static_value(ranks)
            claim = f"{x} must have rank {wording}{ranks.name if wanted is None else wanted}"
            if x.shape.rank is not None and wanted is not None:
                if not np.any(known(x.shape.rank, wanted)):
                    raise ValueError(_text(message, claim))
                return no_op()
            actual = arrays.size(x.dense_shape) if is_sparse(x) else arrays.rank(x)
            return _holds(reduce_any(compare(actual, ranks)), claim, data, summarize, message)

    return function


assert_rank = _rank_assertion("assert_rank", "", m.equal, operator.eq)
assert_rank_at_least = _rank_assertion(
    "assert_rank_at_least", "at least ", m.greater_equal, operator.ge
)
_assert_rank_in = _rank_assertion("assert_rank_in", "in ", m.equal, operator.eq)


def assert_rank_in(
    x: TensorLike, ranks: Iterable[Any], data: Any = None, summarize: int | None = None,
    message: Any = None, name: str | None = None,
) -> Operation:  # fmt: skip
    return _assert_rank_in(x, list(ranks), data, summarize, message, name)


def assert_scalar(tensor: TensorLike, name: str | None = None, message: Any = None) -> Tensor:
    x = convert_to_tensor(tensor, name=name)
    if x.type.rank != 0:
        raise ValueError(_text(message, f"Expected a scalar, but got {x!r}"))
    return x


def assert_type(
    tensor: TensorLike, tf_type: Any, message: Any = None, name: Any = None
) -> Operation:
    x = tensor if isinstance(tensor, SparseTensor) else convert_to_tensor(tensor)
    if x.dtype != tf_type:
        raise TypeError(_text(message, f"{x!r} must be of type {as_dtype(tf_type).name}"))
    return no_op(name)


def assert_integer(x: TensorLike, message: Any = None, name: str | None = None) -> Operation:
    if not (x := convert_to_tensor(x)).dtype.is_integer:
        raise TypeError(_text(message, f"{x!r} must be of an integer type"))
    return no_op(name)


def assert_same_float_dtype(tensors: Iterable[Any] | None = None, dtype: Any = None) -> Any:
    found = {x.dtype for x in tensors or () if x is not None} | {as_dtype(x) for x in [dtype] if x}
    if len(found) > 1 or not all(x.is_floating for x in found):
        raise ValueError(f"Expected one floating point type, but got {sorted(map(repr, found))}")
    return found.pop() if found else as_dtype("float32")


def assert_proper_iterable(values: Any) -> None:
    single = isinstance(values, (Operand, SparseTensor, np.ndarray, str, bytes))
    if single or not isinstance(values, Iterable):
        raise TypeError(f"Expected a list or the like, but got {type(values).__name__}")


def is_numeric_tensor(tensor: Any) -> bool:
    return isinstance(tensor, Tensor) and tensor.dtype.is_numeric


def _ordered(default_name: str, compare: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(x: TensorLike, name: str | None = None) -> Tensor:
        with name_scope(name, default_name, [x]):
            flat = arrays.reshape(x, [-1])
            return reduce_all(compare(flat[:-1], flat[1:]))

    return function


is_non_decreasing = _ordered("is_non_decreasing", m.less_equal)
is_strictly_increasing = _ordered("is_strictly_increasing", m.less)


def verify_tensor_all_finite(
    t: TensorLike = None, msg: Any = None, name: Any = None, x: Any = None, message: Any = None
) -> Tensor:
    text = either_name("message", message, "msg", msg)
    x = either_name("x", x, "t", t)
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
