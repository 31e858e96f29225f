"""tf.load, and the Model that it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from graphflow._src.models.reading import read_bundle
from graphflow._src.saving.named_graph import NamedGraph
from graphflow_backends import extras
from graphflow_format.system.atomic import StrPath
from graphflow_format.system.garbage import collector_paused

if TYPE_CHECKING:
    from graphflow._src.interop.export.selection import Names
    from graphflow._src.interop.torch.module import GraphModule

# A model is loaded to be run many times, so its first run compiles what pays within this many.
_EXPECTED_RUNS = 1000


class Model(NamedGraph):
    """A saved graph in a session of its own, fed and run by the names in its signature.

    `graph` can be extended like any other, and `session` runs what is added. The library that an
    export needs is loaded on first use.
    """

    def to_torch(self, outputs: Names = None) -> GraphModule:
        """An nn.Module from named inputs to a dict of outputs, with a copy of the variables."""
        extras.require("torch", "to_torch")
        from graphflow._src.interop.torch.module import GraphModule

        return GraphModule(self, outputs)

    def to_jax(
        self, outputs: Names = None, *, with_updates: bool = False
    ) -> tuple[Callable[..., Any], dict[str, Any]]:
        """A pure `function(params, **inputs)` that gives a dict, and the trainable `params`.

        `with_updates` makes it give the new values of the variables that it assigns too.
        """
        extras.require("jax", "to_jax")
        from graphflow._src.interop.jax import function as jax_function

        return jax_function.to_jax(self, outputs, with_updates)

    def to_onnx(self, path: StrPath, /, outputs: Names = None, **fixed: object) -> None:
        """Write an ONNX file. The `fixed` inputs, such as `training=False`, become constants."""
        extras.require("onnx", "to_onnx")
        from graphflow._src.interop.onnx import file as onnx_file

        onnx_file.write(self, path, outputs, fixed)

    def _repr_svg_(self) -> str | None:
        from graphflow._src.picture import for_notebook

        return for_notebook(self.graph, self.inputs, self.outputs)


@collector_paused()
def load(
    path: StrPath,
    backend: str | None = None,
    device: str | None = None,
    *,
    allow_files: bool = False,
    allow_code: bool = False,
    precision: str | None = None,
    signature: str | None = None,
    tags: Iterable[str] = (),
    thaw: bool = False,
) -> Model:
    """The model in a `.gf` file, or in TensorFlow's or Keras'.

    Its ops use files only with `allow_files`, and a Lambda layer's code needs `allow_code`.
    Of a SavedModel, `tags` choose the graph and `signature` the inputs and outputs of `run`.
    A folder of numbered versions stands for the highest. `thaw` makes a frozen graph's weights
    variables again.
    """
    bundle = read_bundle(path, False, allow_files, signature, tags, allow_code)
    if thaw:
        from graphflow._src.saving.thawing import thawed

        bundle = thawed(bundle)
    model = Model(bundle, backend, device, allow_files, precision=precision, adopt=True)
    model.session.runtime.policy.expected_runs = _EXPECTED_RUNS
    return model
