"""Gradients that the user writes, and Hessians."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import TypeVar

from graphflow._src.autodiff import gradients
from graphflow._src.autodiff.driver import behind
from graphflow._src.autodiff.table import register
from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor, make_op
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import Gradient, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.functional import map_fn

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., object])


def _as_rule(function: Callable[..., object]) -> Callable[..., list[Gradient | None]]:
    def rule(
        op: Operation, upstream: Sequence[Gradient | None], needed: Sequence[bool]
    ) -> list[Gradient | None]:
        return nest.flatten(function(op, *upstream))

    return rule


class RegisterGradient:
    """A decorator that names a function `(op, *gradients)`, for `Graph.gradient_override_map`."""

    def __init__(self, op_type: str) -> None:
        self._op_type = op_type

    def __call__(self, f: Function) -> Function:
        register(self._op_type, _as_rule(f))
        return f


def NotDifferentiable(op_type: str) -> None:
    """Declare that ops with this gradient name pass no gradient on."""
    register(op_type, None)


NoGradient = NotDifferentiable


def with_gradient(
    outputs: Sequence[Tensor], inputs: Sequence[Operand], backward: Callable[..., object]
) -> list[Tensor]:
    """`outputs`, whose gradients `backward` turns into those of `inputs`."""

    def rule(op: Operation, *upstream: Tensor) -> list[Gradient | None]:
        return [None] * len(outputs) + nest.flatten(backward(*upstream[: len(outputs)]))

    graph = get_default_graph()
    label = graph.unique_name("CustomGradient")
    graph.custom_gradients[label] = _as_rule(rule)
    with graph.gradient_override_map({"IdentityN": label}):
        return make_op("IdentityN", [*outputs, *inputs]).outputs[: len(outputs)]


def custom_gradient(
    f: Callable[..., tuple[Result, Callable[..., object]]],
) -> Callable[..., Result]:
    """A decorator for a function that gives its result and a function for the gradient of that."""

    @functools.wraps(f)
    def decorated(*args: object, **kwargs: object) -> Result:
        graph = get_default_graph()
        structure = nest.map_structure(convert_to_tensor, args)
        inputs, first = nest.flatten(structure), len(graph.nodes)
        result, backward = f(*structure, **kwargs)
        outputs = [convert_to_tensor(y) for y in nest.flatten(result)]
        used = {x for op in behind(outputs, lambda op: op.index >= first) for x in op.inputs}
        variables = [
            v for v in graph.variables.values() if v.trainable and v.snapshot in used - {*inputs}
        ]
        parameters = inspect.getfullargspec(backward)
        if variables and not (
            "variables" in parameters.args + parameters.kwonlyargs or parameters.varkw
        ):
            raise TypeError(
                f"{f.__name__} uses variables, so its gradient needs an argument `variables`"
            )

        gradient = functools.partial(backward, variables=variables) if variables else backward
        attached = with_gradient(outputs, [*inputs, *variables], gradient)
        packed: Result = nest.pack_sequence_as(result, attached)
        return packed

    return decorated


def grad_pass_through(f: Callable[..., Result]) -> Callable[..., Result]:
    """`f`, with the gradient of the identity."""

    def backward(*upstream: Tensor, variables: Sequence[Operand] | None = None) -> object:
        return upstream if variables is None else (upstream, [None] * len(variables))

    return custom_gradient(lambda *args, **kwargs: (f(*args, **kwargs), backward))


def hessians(
    ys: TensorLike,
    xs: Operand | Sequence[Operand],
    name: str = "hessians",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
) -> list[Tensor]:
    """For each of `xs`, the second derivatives of the sum of `ys`, with its shape twice over."""

    def hessian(x: Operand, slope: Gradient) -> Tensor:
        flat = arrays.reshape(slope, [-1])

        def row(index: Tensor) -> Tensor:
            (second,) = gradients(flat[index], x, unconnected_gradients="zero")
            return convert_to_tensor(second)

        rows = map_fn(row, arrays.range(arrays.size(x)), x.dtype)
        return arrays.reshape(rows, arrays.concat([arrays.shape(x)] * 2, 0))

    inputs = nest.flatten(xs)
    with name_scope(name, "hessians", inputs):
        return list(map(hessian, inputs, gradients(ys, inputs)))
