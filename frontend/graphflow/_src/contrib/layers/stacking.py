"""Applying a layer several times, each in a numbered scope."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphflow._src.contrib.layers.weighted import elu, fully_connected, linear, relu, relu6
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.variables.scopes import variable_scope


def _scope_name(layer: Callable[..., Tensor], default: str) -> str:
    function = getattr(layer, "func", layer)  # look through functools.partial
    if function in (elu, linear, relu, relu6):  # which in TensorFlow are partials of this layer
        function = fully_connected
    return getattr(function, "__name__", default)


def _chain(
    default_name: str,
    inputs: TensorLike,
    layer: Callable[..., Tensor],
    arguments: Sequence[Sequence[object]],
    options: dict[str, Any],
) -> Tensor:
    scope = options.pop("scope", None)
    label = scope or _scope_name(layer, default_name.lower())
    with variable_scope(scope, default_name, [inputs]):
        x = convert_to_tensor(inputs)
        for number, args in enumerate(arguments, 1):
            x = layer(x, *args, scope=f"{label}_{number}", **options)
        return x


def repeat(
    inputs: TensorLike,
    repetitions: int,
    layer: Callable[..., Tensor],
    *args: object,
    **kwargs: object,
) -> Tensor:
    """Apply `layer` `repetitions` times with the same arguments, and new variables each time."""
    return _chain("Repeat", inputs, layer, [args] * repetitions, kwargs)


def stack(
    inputs: TensorLike, layer: Callable[..., Tensor], stack_args: Sequence[object], **kwargs: object
) -> Tensor:
    """Apply `layer` once for each of `stack_args`, which is an argument or a list of them."""
    arguments = [args if isinstance(args, (list, tuple)) else [args] for args in stack_args]
    return _chain("Stack", inputs, layer, arguments, kwargs)
