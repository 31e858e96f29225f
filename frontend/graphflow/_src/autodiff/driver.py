"""Walks back from outputs to inputs, applying each op's rule."""

from __future__ import annotations

import contextlib
import enum
import functools
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from graphflow._src.autodiff.sums import Contribution, has_gradient, total, zero_gradient
from graphflow._src.autodiff.table import KNOW_COMPLEX, RULES, TAKE_ANY_GRADIENT, Rule, sum_to
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.graph import GRADIENT_OVERRIDES, Graph
from graphflow._src.core.indexed_slices import IndexedSlices, convert_to_tensor_or_indexed_slices
from graphflow._src.core.naming import hidden
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import Gradient, TensorLike
from graphflow._src.ops import arrays, control
from graphflow._src.ops.complex import conj
from graphflow_format.ir.dtypes import variant
from graphflow_format.ops.traits import BROADCASTING
from graphflow_format.system.garbage import collector_paused

# The ops of these rules have the names that they have in TensorFlow. Those of others are hidden.
_SAME_OPS_AS_TENSORFLOW = frozenset({
    "AvgPool", "BiasAdd", "Conv2D", "DepthwiseConv2dNative", "FusedBatchNormV3", "MatMul",
    "MaxPool", "Relu", "Relu6", "Sigmoid", "Tanh",
})  # fmt: skip


class AggregationMethod:
    """TensorFlow's ways to add up gradients. They give the same sums, and here the same ops."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


class UnconnectedGradients(enum.Enum):
    """What `gradients` gives for an input that the outputs do not depend on."""

    NONE = "none"
    ZERO = "zero"


def _as_list(value: object) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def behind(ys: Iterable[Tensor], passable: Callable[[Operation], bool]) -> list[Operation]:
    """The passable ops that a gradient of `ys` can reach, in the order they were built."""
    found: set[Operation] = set()
    pending = [y.op for y in ys]
    while pending:
        op = pending.pop()
        if op not in found and passable(op):
            found.add(op)
            pending += [x.op for x in op.inputs if has_gradient(x)]
    return sorted(found, key=lambda op: op.index)


def gradient_overrides(graph: Graph) -> dict[str, str]:
    """For each op that was made under a `gradient_override_map`, the name of its gradient."""
    keys = (key for key in graph.get_all_collection_keys() if key.startswith(GRADIENT_OVERRIDES))
    return {
        op: key.removeprefix(GRADIENT_OVERRIDES) for key in keys for op in graph.get_collection(key)
    }


def _rule(op: Operation, label: str) -> Rule | None:
    rules = op.graph.custom_gradients if label in op.graph.custom_gradients else RULES
    if label not in rules:
        hint = (
            "" if label == op.type else " A gradient written in Python is not saved with a graph."
        )
        raise LookupError(
            f"No gradient defined for operation '{op.name}' (op type: {label}).{hint}"
        )
    return rules[label]


def _may_be_broadcast(x: Tensor, op: Operation) -> bool:
    """Whether another input of an op could make it broadcast `x`."""
    own = x.type.shape
    for other in (y.type.shape for y in op.inputs if y is not x and y.type.shape != ()):
        if own is None or other is None or len(other) > len(own):
            return True
        if any(m in (None, 1) and n != 1 for m, n in zip(own[::-1], other[::-1], strict=False)):
            return True
    return False


def _is_bias(x: Tensor, op: Operation) -> bool:
    """Whether `op` adds the variable that `x` reads, and broadcasts it.

    K-FAC takes the gradient of such a sum from two ops behind the bias's, as TensorFlow has it.
    """
    is_read = x.op.type == "Identity" and x.op.node.inputs[0][0] in op.graph.variables
    return is_read and op.type in ("Add", "AddV2") and _may_be_broadcast(x, op)


def _is_holomorphic(op: Operation, label: str) -> bool:
    """Whether a rule for real numbers is being used for complex ones.

    It multiplies by the derivative, where a complex gradient wants the derivative's conjugate.
    """
    if not op.outputs[0].dtype.is_complex or label != op.type:
        return False
    is_plain = label not in KNOW_COMPLEX and label not in TAKE_ANY_GRADIENT
    return is_plain and all(x.dtype is not variant for x in op.inputs)


def _conjugated(gradient: Contribution | None) -> Contribution | None:
    if isinstance(gradient, IndexedSlices):
        return gradient.with_values(conj(gradient.values))
    return conj(gradient) if isinstance(gradient, Tensor) else gradient


def _input_gradients(
    op: Operation, label: str, upstream: list[Gradient | None], needed: list[bool]
) -> list[Contribution | None]:
    """The gradient of each input of an op, given those of its outputs."""
    rule = _rule(op, label)
    if rule is None:
        return [None] * len(needed)
    if label not in TAKE_ANY_GRADIENT:
        upstream = [
            (zero_gradient(y) if has_gradient(y) else None) if g is None else convert_to_tensor(g)
            for y, g in zip(op.outputs, upstream, strict=True)
        ]
    if _is_holomorphic(op, label):
        results = [*map(_conjugated, rule(op, [*map(_conjugated, upstream)], needed))]
    else:
        results = list(rule(op, upstream, needed))
    if len(results) != len(needed):
        raise ValueError(
            f"The gradient of {op!r} gave {len(results)} values for {len(needed)} inputs"
        )
    for position, (x, need) in enumerate(zip(op.inputs, needed, strict=False)):
        gradient = results[position] if need else None
        if isinstance(gradient, Tensor):
            if label in BROADCASTING and _may_be_broadcast(x, op):
                gradient = sum_to(gradient, x)
                if _is_bias(x, op):
                    gradient = arrays.identity(gradient)
            if gradient.dtype is not x.dtype:
                raise ValueError(f"The gradient of {op!r} gave {gradient!r} for {x!r}")
            if gradient.type.shape != x.type.shape:
                gradient.set_shape(x.type.shape)
        results[position] = gradient
    return results


def backpropagate(
    seeds: Sequence[tuple[Tensor, Callable[[], Contribution]]],
    xs: Sequence[Tensor],
    passable: Callable[[Operation], bool],
    gate: bool = False,
    colocate: bool = False,
) -> dict[Tensor, list[Contribution]]:
    """The parts of the gradient of each of `xs` that has any. Seeds are made only if needed."""
    wanted, ops = {x for x in xs if has_gradient(x)}, []
    for op in behind([y for y, _ in seeds], passable):
        if not wanted.isdisjoint(op.inputs):
            wanted.update(filter(has_gradient, op.outputs))
            ops.append(op)
    parts: dict[Tensor, list[Contribution]] = defaultdict(list)
    for y, make in seeds:
        if y in wanted:
            parts[y].append(make())
    overrides = gradient_overrides(ops[0].graph) if ops else {}
    for op in reversed(ops):
        if any(y in parts for y in op.outputs):
            label = overrides.get(op.name, op.type)
            public = label != op.type or label in _SAME_OPS_AS_TENSORFLOW
            with (
                name_scope(f"{op.name}_grad"),
                contextlib.nullcontext() if public else hidden(),
                op.graph.colocate_with(op) if colocate else contextlib.nullcontext(),
            ):
                sums = {y: total(y, parts[y]) for y in op.outputs if y in parts}
                parts.update({y: [g] for y, g in sums.items()})
                upstream = [sums.get(y) for y in op.outputs]
                inputs = op.inputs
                needed = [x in wanted for x in inputs]
                if not (public or any(_is_bias(x, op) for x in inputs)):
                    op.has_own_gradient_ops = True
                results = _input_gradients(op, label, upstream, needed)
                if gate and sum(isinstance(g, Tensor) for g in results) > 1 and not op.construct:
                    results = control.tuple(results)
            for x, gradient in zip(inputs, results, strict=True):
                if gradient is not None:
                    parts[x].append(gradient)
    return {x: parts[x] for x in xs if x in parts}


def _seed(y: Tensor, given: TensorLike | None) -> Gradient:
    if given is None and y.dtype.is_complex:
        raise TypeError(f"{y!r} is complex, so its gradient must be given in grad_ys")
    if given is None:
        return arrays.ones_like(y, name="grad_ys")
    seed = convert_to_tensor_or_indexed_slices(given, None if hasattr(given, "op") else y.dtype)
    if seed.dtype is not y.dtype:
        raise TypeError(f"The gradient given for {y!r} is {seed.dtype.name}")
    if isinstance(seed, IndexedSlices):
        return seed
    return arrays.broadcast_to(seed, arrays.shape(y), "grad_ys")


@collector_paused()
def gradients(
    ys: TensorLike,
    xs: TensorLike,
    grad_ys: TensorLike | Sequence[TensorLike | None] | None = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
    stop_gradients: Operand | Sequence[Operand] | None = None,
    unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
) -> list[Any]:
    """For each of `xs`, the gradient of the sum of all `ys`, weighted by `grad_ys`.

    It is None where no differentiable path joins them, and IndexedSlices where all paths are
    lookups of rows.
    """
    stops = {x.op for x in ([] if stop_gradients is None else _as_list(stop_gradients))}
    return gradients_within(
        ys, xs, grad_ys, lambda op: op not in stops, unconnected_gradients, None, name,
        gate_gradients, colocate_gradients_with_ops,
    )  # fmt: skip


def gradients_within(
    ys: TensorLike,
    xs: TensorLike,
    grad_ys: TensorLike | Sequence[TensorLike | None] | None,
    passable: Callable[[Operation], bool],
    unconnected: UnconnectedGradients | str,
    watched: Container[Tensor] | None = None,
    name: str = "gradients",
    gate: bool = False,
    colocate: bool = False,
) -> list[Gradient | None]:
    """`gradients`, by way of the passable ops alone, and only for the watched `xs`."""
    fill = UnconnectedGradients(unconnected) is UnconnectedGradients.ZERO
    outputs = _as_list(ys)
    weights = [None] * len(outputs) if grad_ys is None else _as_list(grad_ys)
    if len(weights) != len(outputs):
        raise ValueError(f"Passed {len(weights)} grad_ys for {len(outputs)} ys")
    with name_scope(name, "gradients", [*outputs, *_as_list(xs)]):
        outputs = [convert_to_tensor(y, name="y") for y in outputs]
        inputs = [
            x.handle if isinstance(x, Operand) else convert_to_tensor(x) for x in _as_list(xs)
        ]
        wanted = [x for x in inputs if watched is None or x in watched]
        first = min((x.op.index for x in inputs), default=0)
        seeds = [(y, functools.partial(_seed, y, w)) for y, w in zip(outputs, weights, strict=True)]
        parts = backpropagate(
            seeds, wanted, lambda op: op.index > first and passable(op), gate, colocate
        )
        return [
            total(x, parts[x]) if x in parts else zero_gradient(x) if fill else None for x in inputs
        ]
