"""`tf.py_function`: a `py_func` whose function gets tensors, and can ask for their values.

Each call has a graph of its own, with the inputs as constants. A session runs it only if the
function adds ops to it and uses their results.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphflow._src.autodiff.custom_gradients import with_gradient
from graphflow._src.autodiff.driver import gradients
from graphflow._src.autodiff.sums import has_gradient, zero_gradient
from graphflow._src.compat.nest import flatten_up_to
from graphflow._src.core import nest
from graphflow._src.core.build import constant, convert_to_tensor, make_op
from graphflow._src.core.graph import Graph
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow_format.ir.dtypes import Array, DType, as_dtype
from graphflow_format.ir.program import Node


class _Known(Tensor):
    """A tensor inside the function."""

    graph: _CallGraph

    def numpy(self) -> Array:
        return self.graph.values([self])[0]

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        return np.array(self.numpy(), self.dtype.numpy)

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    def __len__(self) -> int:
        return len(self.numpy())


class _CallGraph(Graph):
    def __init__(self) -> None:
        super().__init__()
        self._values: dict[Tensor, Array] = {}

    def append(self, node: Node) -> Operation:
        op = super().append(node)
        op.outputs[:] = [_Known(op, x.value_index, x.type) for x in op.outputs]
        return op

    def values(self, tensors: Sequence[Tensor]) -> list[Array]:
        """Values that are known are fed, so that a random op draws only once."""
        if computed := [x for x in tensors if x.op.type != "Const" and x not in self._values]:
            drawn = [x for op in self.operations if "seed" in op.node.attrs for x in op.outputs]
            wanted = [*computed, *(x for x in drawn if x.op.region is None)]
            with Session(graph=self, backend="numpy") as session:
                self._values.update(zip(wanted, session.run(wanted, self._values), strict=True))
        return [
            x.op.node.attrs["value"].copy()[()] if x.op.type == "Const" else self._values[x]
            for x in tensors
        ]


def _run(build: Callable[..., list[Tensor]], types: Sequence[DType], *arrays: Array) -> list[Array]:
    with (graph := _CallGraph()).as_default():
        return graph.values(build(*map(constant, arrays, types)))


def py_function(
    func: Callable[..., object],
    inp: Sequence[TensorLike],
    Tout: DTypeLike | Sequence[DTypeLike],
    name: str | None = None,
) -> Any:
    """Call `func` in each run, on tensors that have a `numpy()` method.

    Gradients pass through the ops that it applies to them, for which it is called again.
    """
    if not callable(func):
        raise ValueError(f"func must be callable, but is {func!r}")
    inputs, types = [*map(convert_to_tensor, inp)], [*map(as_dtype, nest.flatten(Tout))]
    varying = [position for position, x in enumerate(inputs) if has_gradient(x)]

    def call(build: Callable[..., list[Tensor]], xs: list[Tensor], kinds: list[DType]) -> Operation:
        run = functools.partial(_run, build, [x.dtype for x in xs])
        return make_op("PyFunc", xs, Tout=kinds, func=run, name=name or "EagerPyFunc")

    def forward(*xs: Tensor) -> list[Tensor]:
        result = func(*xs)
        several = nest.is_nested(Tout) and nest.is_nested(result)
        results = flatten_up_to([*types] if several else types[0], result, False) if types else []
        return [convert_to_tensor(*pair) for pair in zip(results, types, strict=True)]

    def backward(*values: Tensor) -> list[Tensor]:
        xs, upstream = values[: len(inputs)], values[len(inputs) :]
        ys = [y for y in forward(*xs) if has_gradient(y)]
        slopes = gradients(ys, [xs[i] for i in varying], upstream, unconnected_gradients="zero")
        return [*map(convert_to_tensor, slopes)]

    def gradient(*upstream: Tensor | None) -> list[Tensor | None]:
        pairs = zip(outputs, upstream, strict=True)
        dense = (zero_gradient(y) if g is None else g for y, g in pairs if has_gradient(y))
        given = [*inputs, *map(convert_to_tensor, dense)]
        slopes = call(backward, given, [inputs[i].dtype for i in varying]).outputs
        return [*map(dict(zip(varying, slopes, strict=True)).get, range(len(inputs)))]

    op = call(forward, inputs, types)
    if not (outputs := op.outputs):
        return op
    if varying and any(map(has_gradient, outputs)):
        outputs = with_gradient(outputs, inputs, gradient)
    return outputs if nest.is_nested(Tout) else outputs[0]
