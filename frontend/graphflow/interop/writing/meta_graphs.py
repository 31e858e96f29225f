"""A graph as a MetaGraphDef, with its collections and the ops of a Saver."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef
from tensorboard.compat.proto.saver_pb2 import SaverDef
from tensorboard.compat.proto.variable_pb2 import VariableDef

from graphflow.framework.graph import Graph
from graphflow.framework.tensor import Operation, Tensor
from graphflow.framework.variables import Variable
from graphflow.graph_util import extract_sub_graph
from graphflow.interop.writing import pruning
from graphflow.interop.writing.emitter import Document, Emitter, Value
from graphflow.interop.writing.graphs import to_document
from graphflow_format.dtypes import string

_PLAIN_LISTS = {int: "int64_list", float: "float_list", str: "bytes_list", bytes: "bytes_list"}


def _add_saver(document: Document, variables: Mapping[str, Variable]) -> Any:
    """TensorFlow's loaders restore a checkpoint by running ops of the graph."""
    e = Emitter(document, document.unique("save"))
    path = e("PlaceholderWithDefault", e.typed(b"model", string), shape=())
    keys = e.typed([key.encode() for key in variables], string)
    whole = e.typed([b""] * len(variables), string)
    held = [Value(x.op.name, 0, "", x.dtype.base_dtype) for x in variables.values()]
    e.outputs("SaveV2", path, keys, whole, held)
    saved = Emitter(document, e.name, controls=[e.node_defs[-1].name])("Identity", path)
    values = e.outputs("RestoreV2", path, keys, whole, dtypes=tuple(x.dtype for x in held))
    assigns = [
        e("Assign", ref, value, validate_shape=x.shape.is_fully_defined()).node
        for ref, value, x in zip(held, values, variables.values(), strict=True)
    ]
    return SaverDef(
        filename_tensor_name=f"{path.node}:0",
        save_tensor_name=f"{saved.node}:0",
        restore_op_name=Emitter(document, e.name, controls=assigns).add("NoOp", [], {}).name,
        max_to_keep=5,
        keep_checkpoint_every_n_hours=10000,
        version=SaverDef.V2,
    )


def _writable(graph_def: Any) -> set[str]:
    """The nodes that need no op without a form in TensorFlow."""
    users = defaultdict(list)
    for node_def in graph_def.node:
        for reference in node_def.input:
            users[pruning.source_of(reference)].append(node_def.name)
    names = {node_def.name for node_def in graph_def.node}
    pending = [x.name for x in graph_def.node if pruning.formless(graph_def, [x])]
    while pending:
        if (name := pending.pop()) in names:
            names.remove(name)
            pending += users[name]
    return names


def _variable_def(variable: Variable, written: set[str]) -> bytes:
    """A variable whose initial value could not be written is given its own snapshot for one."""
    snapshot = variable.value()
    has_start = variable.initializer.name in written
    message = VariableDef(
        variable_name=variable.name,
        snapshot_name=snapshot.name,
        initializer_name=(variable.initializer if has_start else snapshot.op).name,
        initial_value_name=variable.initializer.inputs[1].name if has_start else "",
        trainable=variable.trainable,
    )
    content: bytes = message.SerializeToString()
    return content


def _add_collection(message: Any, key: str, members: Sequence[Any], written: set[str]) -> None:
    for x in members:
        if isinstance(x, Variable):
            message.collection_def[key].bytes_list.value.append(_variable_def(x, written))
        elif isinstance(x, (Tensor, Operation)) and pruning.source_of(x.name) in written:
            message.collection_def[key].node_list.value.append(x.name)
        elif type(x) in _PLAIN_LISTS:
            listed = getattr(message.collection_def[key], _PLAIN_LISTS[type(x)])
            listed.value.append(os.fsencode(x) if isinstance(x, str) else x)


def to_meta_graph(
    graph: Graph, variables: Mapping[str, Variable], needed: Iterable[str], clear_devices: bool
) -> Any:
    """Ops with no form in TensorFlow are left out, unless the `needed` nodes depend on them.

    With none needed, there is no telling what may go, so all must be written.
    """
    document = to_document(graph)
    saver_def = _add_saver(document, variables) if variables else None
    whole, roots = document.graph_def, [pruning.source_of(name) for name in needed]
    pruning.require_forms(extract_sub_graph(whole, roots) if roots else whole)
    written = _writable(whole)
    kept = pruning.only(whole, [x for x in whole.node if x.name in written])
    message = MetaGraphDef(graph_def=kept, saver_def=saver_def)
    functions = message.graph_def.library.function
    for node_defs in (message.graph_def.node, *(x.node_def for x in functions)):
        for node_def in node_defs if clear_devices else ():
            node_def.device = ""
    for key in graph.get_all_collection_keys():
        _add_collection(message, key, graph.get_collection(key), written)
    return message
