"""A model as a torch module, a jax function or an ONNX file. Each library loads on first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphflow.interop.export.selection import Names
    from graphflow.interop.export.torch_module import GraphModule
    from graphflow.saving.model import Model
    from graphflow_format.atomic import StrPath


def to_torch(model: Model, outputs: Names = None) -> GraphModule:
    """An nn.Module from named inputs to a dict of outputs, with its own copy of the variables."""
    from graphflow.interop.export.torch_module import GraphModule

    return GraphModule(model, outputs)


def to_jax(
    model: Model, outputs: Names = None, *, with_updates: bool = False
) -> tuple[Callable[..., Any], dict[str, Any]]:
    """A pure `function(params, **inputs)` that gives a dict of outputs, and the trainable `params`.

    `with_updates` makes it give the new values of the variables that it assigns too.
    """
    from graphflow.interop.export import jax_function

    return jax_function.to_jax(model, outputs, with_updates)


def to_onnx(model: Model, path: StrPath, /, outputs: Names = None, **fixed: Any) -> None:
    """Write an ONNX file. The `fixed` inputs, such as `training=False`, become constants."""
    from graphflow.interop.export import onnx_file

    onnx_file.write(model, path, outputs, fixed)
