"""`Defun`, which old libraries use to give a function a gradient of its own."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from graphflow._src.autodiff.custom_gradients import custom_gradient
from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, ShapeLike, TensorLike
from graphflow._src.variables.scopes import AUTO_REUSE, get_variable_scope, variable_scope

Results = Tensor | tuple[Tensor, ...]


class _Call(NamedTuple):
    """What a gradient or a shape function gets in place of the op."""

    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]


class Defun:
    """A decorator for a function of tensors, whose ops join the graph at each call.

    The `hints`, such as `noinline` and `compiled`, tell TensorFlow how to run it, and change no
    result.
    """

    def __init__(
        self,
        *input_types: DTypeLike,
        func_name: str | None = None,
        grad_func: Callable[..., object] | None = None,
        python_grad_func: Callable[..., object] | None = None,
        shape_func: Callable[[_Call], Sequence[ShapeLike]] | None = None,
        **hints: object,
    ) -> None:
        self._types, self._name, self._shapes = input_types, func_name, shape_func
        self._gradient = python_grad_func
        if grad_func is not None:
            self._gradient = lambda call, *upstream: grad_func(*call.inputs, *upstream)

    def __call__(self, func: Callable[..., object]) -> Callable[..., Results]:
        def forward(*inputs: Tensor) -> _Call:
            # TensorFlow builds the body once, so all calls share its variables.
            with variable_scope(get_variable_scope(), reuse=AUTO_REUSE, auxiliary_name_scope=False):
                call = _Call(inputs, [convert_to_tensor(y) for y in nest.flatten(func(*inputs))])
            for y, shape in zip(
                call.outputs, self._shapes(call) if self._shapes else (), strict=False
            ):
                y.set_shape(shape)
            return call

        def differentiable(
            gradient: Callable[..., object], *inputs: Tensor
        ) -> tuple[Sequence[Tensor], Callable[..., object]]:
            call = forward(*inputs)
            return call.outputs, lambda *upstream: gradient(call, *upstream)

        @functools.wraps(func)
        def defined(*args: TensorLike, name: str | None = None) -> Results:
            with name_scope(name, self._name or func.__name__, args):
                typed = zip(args, self._types or [None] * len(args), strict=True)
                inputs = [convert_to_tensor(*pair) for pair in typed]
                if self._gradient is None:
                    outputs = forward(*inputs).outputs
                else:
                    outputs = custom_gradient(functools.partial(differentiable, self._gradient))(
                        *inputs
                    )
            return outputs[0] if len(outputs) == 1 else tuple(outputs)

        return defined


def recompute_grad(
    f: Callable[..., object] | None = None,
    use_data_dep: object = None,
    tupleize_grads: bool = False,
) -> Callable[..., object]:
    """`f` itself. Recomputing it for the gradient would save memory, and change no result."""
    return recompute_grad if f is None else f
