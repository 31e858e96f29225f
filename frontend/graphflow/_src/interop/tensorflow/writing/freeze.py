"""tf.graph_util.convert_variables_to_constants"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from graphflow._src.core.session import Session
from graphflow._src.interop.tensorflow.counterparts import FROZEN_UPDATES
from graphflow._src.interop.tensorflow.graph_util import every_node, extract_sub_graph, node_name
from graphflow._src.interop.tensorflow.writing import pruning
from graphflow._src.interop.tensorflow.writing.emitter import set_attr
from graphflow_format.ir.dtypes import Array
from graphflow_format.ops import SCHEMAS
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.signatures import signature

_UPDATES = FROZEN_UPDATES | {"RefSwitch": ("Switch", 0)}


def become(node_def: messages.NodeDef, op: str, inputs: Sequence[str], *kept_attrs: str) -> None:
    """Make a node another op, under the same name."""
    node_def.op, node_def.input[:] = op, inputs
    for name in set(node_def.attr) - {*kept_attrs}:
        del node_def.attr[name]


def _freeze(node_defs: Iterable[messages.NodeDef], values: Mapping[str, Array]) -> dict[str, str]:
    """Gives the new name of the output of each node that has another."""
    ports = {}
    for node_def in node_defs:
        inputs, former = list(node_def.input), node_def.op
        if node_def.name in values:
            become(node_def, "Const", inputs, "dtype")
            set_attr(node_def, "value", "tensor", values[node_def.name])
        elif not inputs or node_name(inputs[0]) not in values:
            continue
        elif node_def.op in _UPDATES:
            op, first = _UPDATES[node_def.op]
            become(node_def, op, inputs[first:], "T")
        elif node_def.op == "IsVariableInitialized":
            become(node_def, "Const", inputs[1:])
            set_attr(node_def, "value", "tensor", np.array(True))
            set_attr(node_def, "dtype", "type", "bool")
        elif _updates_its_input(node_def.op):
            raise ValueError(
                f"{node_def.name} ({node_def.op}) updates {inputs[0]}, so that cannot be a constant"
            )
        if (
            node_def.op != former
            and (theirs := signature(node_def.op))
            and len(theirs.outputs) == 1
        ):
            ports[node_def.name] = theirs.outputs[0].name
    return ports


def _updates_its_input(op: str) -> bool:
    schema = SCHEMAS.get(op.replace("FtrlV2", "Ftrl").replace("CountUpTo", "Increment"))
    return bool(schema and schema.variable_count)


def _rename_outputs(function: messages.FunctionDef, ports: Mapping[str, str]) -> None:
    def renamed(reference: str) -> str:
        name = reference.partition(":")[0]
        return f"{name}:{ports[name]}:0" if name in ports else reference

    for node_def in function.node_def:
        node_def.input[:] = [renamed(reference) for reference in node_def.input]
    function.ret.update({name: renamed(reference) for name, reference in function.ret.items()})


def convert_variables_to_constants(
    sess: Session,
    input_graph_def: messages.GraphDef,
    output_node_names: Sequence[str],
    variable_names_whitelist: Collection[str] | None = None,
    variable_names_blacklist: Collection[str] | None = None,
) -> messages.GraphDef:
    """The part of a GraphDef that the outputs need, with its variables' values as constants."""
    frozen = pruning.only(
        input_graph_def, extract_sub_graph(input_graph_def, output_node_names).node
    )
    pruning.require_forms(frozen)
    functions = frozen.library.function
    every = every_node(frozen)
    if any(node_def.op == "VarHandleOp" for node_def in every):
        raise ValueError("Resource variables are frozen from sess.graph_def, not from their file")
    names = {x.name for x in every if x.op in ("Variable", "VariableV2")}
    names -= set(variable_names_blacklist or ())
    if variable_names_whitelist is not None:
        names &= set(variable_names_whitelist)
    found = sess.run({name: f"{name}:0" for name in names})
    values = {
        name: np.asarray(x, object if isinstance(x, bytes) else None) for name, x in found.items()
    }
    _freeze(frozen.node, values)
    for function in functions:
        _rename_outputs(function, _freeze(function.node_def, values))
    return frozen
