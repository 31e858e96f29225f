"""`Graph.create_op`: one of TensorFlow's nodes, imported by itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from graphflow._src.core.build import make_op
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.overrides import no_overrides
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import DTypeLike
from graphflow._src.interop.tensorflow.counterparts import AS_CREATED
from graphflow._src.interop.tensorflow.importing.builder import Builder, File
from graphflow._src.interop.tensorflow.importing.graphs import operation
from graphflow._src.interop.tensorflow.importing.specs import Spec
from graphflow._src.interop.tensorflow.importing.table import CONVERTERS
from graphflow._src.version import GRAPH_DEF_VERSION
from graphflow_format.ir.dtypes import as_dtype
from graphflow_format.ops.unsupported import UNSUPPORTED
from graphflow_format.tensorflow import messages


def _require(stated: Sequence[DTypeLike] | None, tensors: Sequence[Tensor], what: str) -> None:
    found = [x.dtype for x in tensors]
    if stated is not None and [*map(as_dtype, stated)] != found:
        raise TypeError(f"The {what} are of {found}, and not of {list(stated)}")


def _imported(spec: Spec, inputs: Sequence[Tensor]) -> Operation:
    graph = get_default_graph()
    file = File(GRAPH_DEF_VERSION, {}, True, False, graph.context.gradient_overrides)
    builder = Builder(file, {spec.name: spec}, dict(zip(spec.inputs, inputs, strict=True)), "")
    with no_overrides(graph):
        builder.build([spec.name])
    return operation(builder, spec.name)


def create_op(
    op_type: str,
    inputs: Sequence[Tensor],
    dtypes: Sequence[DTypeLike] | None,
    input_types: Sequence[DTypeLike] | None,
    name: str,
    attrs: Mapping[str, messages.AttrValue],
) -> Operation:
    """As in a file, an op that graphflow lacks joins the graph, and fails if a run needs it."""
    if not all(isinstance(x, Tensor) for x in inputs):
        raise TypeError(f"The inputs of {op_type} must be tensors, not {inputs!r}")
    _require(input_types, inputs, f"inputs of {op_type}")
    if op_type not in CONVERTERS:
        types = list(dtypes or ())
        reason = "" if attrs else AS_CREATED
        stated = {
            "original": op_type,
            "reason": reason,
            "Tout": types,
            "shapes": [None] * len(types),
        }
        return make_op(UNSUPPORTED, inputs, name=name, **stated)
    name = name[:-1] if name.endswith("/") else get_default_graph().unique_name(name)
    sources = [(f"input {position}", 0) for position in range(len(inputs))]
    op = _imported(Spec(name, op_type, sources, [], attrs), inputs)
    if op.type == UNSUPPORTED:
        raise ValueError(f"Cannot make '{name}' ({op_type}): {op.node.attrs['reason']}")
    _require(dtypes, op.outputs, f"results of {op_type}")
    return op
