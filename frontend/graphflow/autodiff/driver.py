"""Walks back from outputs to inputs, applying each op's rule."""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from graphflow.autodiff.table import RULES, sum_to
from graphflow.framework.build import convert_to_tensor
from graphflow.framework.indexed_slices import IndexedSlices, convert_to_tensor_or_indexed_slices
from graphflow.framework.scopes import name_scope
from graphflow.framework.tensor import Operand, Operation, Tensor
from graphflow.ops import arrays, control
from graphflow.ops.elementwise import add_n, cast
from graphflow_format import shapes
from graphflow_format.ops.elementwise import BROADCASTING

Gradient = Tensor | IndexedSlices

# Rules that take None for an unused output, and IndexedSlices, as they come.
_TAKE_ANY_GRADIENT = frozenset(
    {
        "Identity",
        "IdentityN",
        "SoftmaxCrossEntropyWithLogits",
        "SparseSoftmaxCrossEntropyWithLogits",
    }
)


class AggregationMethod:
    """TensorFlow's ways to add up gradients. They give the same sums, and here the same ops."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


class UnconnectedGradients(enum.Enum):
    NONE = "none"
    ZERO = "zero"


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _total(parts: list[Gradient]) -> Gradient:
    sparse = [part for part in parts if isinstance(part, IndexedSlices)]
    if len(parts) == 1 or len(sparse) < len(parts):
        return parts[0] if len(parts) == 1 else add_n(parts)
    indices = [cast(part.indices, sparse[0].indices.dtype) for part in sparse]
    values = arrays.concat([part.values for part in sparse], 0)
    return IndexedSlices(values, arrays.concat(indices, 0), sparse[0].dense_shape)


def _between(ys: Sequence[Tensor], xs: Sequence[Tensor], stops: set[Operation]) -> list[Operation]:
    """The ops on a path of floats from any of `xs` to any of `ys`, in the order they were built."""
    first = min((x.op.index for x in xs), default=0)
    behind: set[Operation] = set()
    pending = [y.op for y in ys]
    while pending:
        op = pending.pop()
        if op.index > first and op not in behind and op not in stops:
            behind.add(op)
            pending += [x.op for x in op.inputs if x.type.dtype.is_floating]
    reached, ops = {x.address for x in xs}, []
    for op in sorted(behind, key=lambda op: op.index):
        if not reached.isdisjoint(op.node.inputs):
            reached.update(y.address for y in op.outputs if y.type.dtype.is_floating)
            ops.append(op)
    return ops


def _seed(y: Tensor, given: Any, name: str) -> Gradient:
    if given is None:
        return arrays.ones_like(y, name=name)
    seed = convert_to_tensor_or_indexed_slices(given, None if hasattr(given, "op") else y.dtype)
    if seed.dtype is not y.dtype:
        raise TypeError(f"The gradient given for {y!r} is {seed.dtype.name}")
    return (
        seed
        if isinstance(seed, IndexedSlices)
        else arrays.broadcast_to(seed, arrays.shape(y), name)
    )


def _through(op: Operation, upstream: list[Any], needed: list[bool], gate: bool) -> list[Any]:
    """The gradient of each input of an op, given those of its outputs."""
    if op.type not in RULES:
        raise LookupError(f"No gradient defined for operation '{op.name}' (op type: {op.type})")
    rule = RULES[op.type]
    if rule is None:
        return [None] * len(needed)
    with name_scope(f"{op.name}_grad"):
        if op.type not in _TAKE_ANY_GRADIENT:
            upstream = [
                arrays.zeros_like(y) if gradient is None else convert_to_tensor(gradient)
                for y, gradient in zip(op.outputs, upstream, strict=True)
            ]
        results = [
            g if need else None for g, need in zip(rule(op, upstream, needed), needed, strict=True)
        ]
        for position, (x, gradient) in enumerate(zip(op.inputs, results, strict=True)):
            if isinstance(gradient, Tensor):
                results[position] = gradient = (
                    sum_to(gradient, x) if op.type in BROADCASTING else gradient
                )
                if gradient.type.shape != x.type.shape:
                    gradient.set_shape(shapes.merge(gradient.type.shape, x.type.shape))
        return (
            control.tuple(results) if gate and sum(g is not None for g in results) > 1 else results
        )


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
    stop_gradients: Iterable[Any] | None = None,
    unconnected_gradients: Any = UnconnectedGradients.NONE,
) -> list[Any]:
    """For each of `xs`, the gradient of the sum of all `ys`, weighted by `grad_ys`.

    It is None where no differentiable path joins them, and IndexedSlices where all paths are
    lookups of rows.
    """
    zero_if_unconnected = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
    outputs = _as_list(ys)
    weights = [None] * len(outputs) if grad_ys is None else _as_list(grad_ys)
    if len(weights) != len(outputs):
        raise ValueError(f"Passed {len(weights)} grad_ys for {len(outputs)} ys")
    with name_scope(name, "gradients", [*outputs, *_as_list(xs)]):
        outputs = [convert_to_tensor(y, name="y") for y in outputs]
        inputs = [
            x.handle if isinstance(x, Operand) else convert_to_tensor(x) for x in _as_list(xs)
        ]
        stops = {x.op for x in ([] if stop_gradients is None else _as_list(stop_gradients))}
        ops = _between(outputs, inputs, stops)
        wanted = {*inputs, *(y for op in ops for y in op.outputs)}

        parts: dict[Tensor, list[Gradient]] = defaultdict(list)

        def total(tensor: Tensor) -> Gradient | None:
            if tensor not in parts:
                return None
            parts[tensor] = [_total(parts[tensor])]
            return parts[tensor][0]

        for index, (y, weight) in enumerate(zip(outputs, weights, strict=True)):
            if y.dtype.is_floating and y in wanted:
                parts[y].append(_seed(y, weight, f"grad_ys_{index}"))
        for op in reversed(ops):
            upstream = [total(y) for y in op.outputs]
            if any(gradient is not None for gradient in upstream):
                needed = [x in wanted and x.type.dtype.is_floating for x in op.inputs]
                results = _through(op, upstream, needed, gate_gradients)
                for x, gradient in zip(op.inputs, results, strict=True):
                    if gradient is not None:
                        parts[x].append(gradient)
        return [
            arrays.zeros_like(x) if x not in parts and zero_if_unconnected else total(x)
            for x in inputs
        ]
