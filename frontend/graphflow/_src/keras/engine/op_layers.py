"""Layers for the plain ops that a program applies between the layers of a model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Unpack

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor, get_static_value
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.data.iterator import named_under
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.engine.nodes import history_of
from graphflow._src.keras.objects import Config
from graphflow._src.keras.typing import LayerOptions, Tensors
from graphflow._src.ops import arrays
from graphflow_format.ir.program import Program
from graphflow_format.ops.composites import DECOMPOSITION
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.signatures import signature
from graphflow_format.tensorflow.tensor_proto import read_tensor

_PREFIX = "tf_op_layer_"


class TensorFlowOpLayer(Layer):
    """One op, given as itself or as TensorFlow's message. `constants` are inputs, by position."""

    def __init__(
        self,
        node_def: Operation | Config,
        name: str,
        constants: Mapping[int, TensorLike] | Mapping[str, TensorLike] | None = None,
        trainable: bool = True,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(trainable, _PREFIX + name, dtype)
        self.node_def, self.built = node_def, True
        self.constants = {int(at): value for at, value in (constants or {}).items()}

    def _operands(self, inputs: Tensors, constants: Mapping[int, TensorLike]) -> list[TensorLike]:
        operands = nest.flatten(inputs)
        for at in sorted(constants):
            operands.insert(at, constants[at])
        return operands

    def call(self, inputs: Tensors) -> Tensors:
        operands = self._operands(inputs, self.constants)
        if isinstance(self.node_def, Operation):
            outputs = _copy(self.node_def, operands)
        else:
            outputs = _imported(self.node_def, operands)
        return outputs[0] if len(outputs) == 1 else outputs

    def get_config(self) -> Config:
        op = self.node_def
        node_def, constants = (
            self._as_in_tensorflow(op) if isinstance(op, Operation) else (op, self.constants)
        )
        name = self.name.removeprefix(_PREFIX)
        return super().get_config() | {"name": name, "node_def": node_def, "constants": constants}

    def _as_in_tensorflow(self, op: Operation) -> tuple[Config, Mapping[int, TensorLike]]:
        """TensorFlow's op may have inputs for what are attributes here."""
        from google.protobuf.json_format import MessageToDict

        known = {at: get_static_value(x) for at, x in self.constants.items()}
        values = {
            at: K.get_value(self.constants[at]) if x is None else x for at, x in known.items()
        }
        with Graph().as_default() as graph:
            fed = [arrays.placeholder(x.dtype, x.shape) for x in nest.flatten(self.input)]
            operands = self._operands(fed, {at: convert_to_tensor(x) for at, x in values.items()})
            _copy(op, operands)
        graph_def = graph.as_graph_def()
        nodes = {x.name: x for x in graph_def.node}
        made = [x for x in graph_def.node if x.op not in ("Const", "Placeholder")]
        if len(made) > 1 or graph_def.library.function:
            raise ValueError(f"The op '{op.name}' cannot be saved as a layer. Put it in a Lambda")
        sources = enumerate(nodes[name] for name in made[0].input)
        constants = {
            at: read_tensor(x.attr["value"].tensor) for at, x in sources if x.op == "Const"
        }
        return MessageToDict(made[0]), constants


def _copy(op: Operation, operands: list[TensorLike]) -> list[Tensor]:
    attrs = {name: x for name, x in op.node.attrs.items() if name != DECOMPOSITION}
    graph = get_default_graph()
    scope = graph.unique_name(op.type) + "/"
    attrs |= {name: named_under(scope, x) for name, x in attrs.items() if isinstance(x, Program)}
    return list(
        graph.add_op(op.type, [convert_to_tensor(x) for x in operands], attrs, scope).outputs
    )


def _imported(described: Config, operands: list[TensorLike]) -> list[Tensor]:
    from google.protobuf.json_format import ParseDict

    from graphflow._src.interop.tensorflow.importing.graphs import import_graph_def

    graph_def, node_def = messages.GraphDef(), ParseDict(described, messages.NodeDef())
    if (theirs := signature(node_def.op)) is None:
        raise ValueError(f"A layer has the op {node_def.op}, which TensorFlow does not have")
    attrs, given = node_def.attr, {}
    # JSON has lost the dtypes of the constants.
    dtypes = [
        attrs[x.type].type if x.type in attrs else theirs.defaults.get(x.type, x.type)
        for x in theirs.inputs
        for _ in range(attrs[x.length].i if x.length in attrs else 1)
    ]
    node_def.input[:] = [f"input_{at}" for at in range(len(operands))]
    for name, value, dtype in zip(node_def.input, operands, dtypes, strict=True):
        x = given[f"{name}:0"] = convert_to_tensor(value, dtype)
        graph_def.node.add(name=name, op="Placeholder").attr[
            "dtype"
        ].type = x.dtype.as_datatype_enum
    node_def.name = "op"
    graph_def.node.append(node_def)
    wanted = [f"op:{at}" for at in range(sum(theirs.output_counts(attrs)))]
    return import_graph_def(graph_def, given, wanted) or []


def give_history(tensors: object) -> None:
    """Make a layer of each op on the way from layers' outputs to `tensors`."""
    pending = [x.op for x in nest.flatten(tensors) if isinstance(x, Tensor) and not history_of(x)]
    ops: set[Operation] = set()
    while pending:
        if (op := pending.pop()) not in ops:
            ops.add(op)
            pending += [x.op for x in op.inputs if not history_of(x)]
    for op in sorted(ops, key=lambda op: op.index):
        inputs = [x for x in op.inputs if history_of(x)]
        if inputs and not any(map(history_of, op.outputs)):
            constants = {at: x for at, x in enumerate(op.inputs) if not history_of(x)}
            layer = TensorFlowOpLayer(op, op.name, constants, dtype=op.outputs[0].dtype)
            layer._record(inputs, op.outputs[0] if len(op.outputs) == 1 else list(op.outputs), {})


class AddLoss(Layer):
    """Adds its input to the loss of the model."""

    def __init__(self, unconditional: bool = False, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.unconditional = unconditional

    def call(self, inputs: Tensor) -> Tensor:
        self.add_loss(inputs, None if self.unconditional else inputs)
        return inputs


class AddMetric(Layer):
    """Reports its input as a metric of the model."""

    def __init__(
        self,
        aggregation: str | None = None,
        metric_name: str | None = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:
        super().__init__(**kwargs)
        self.aggregation, self.metric_name = aggregation, metric_name

    def call(self, inputs: Tensor) -> Tensor:
        self.add_metric(inputs, self.aggregation, self.metric_name)
        return inputs
