"""A graph as a MetaGraphDef, with its collections and the ops of a Saver."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from graphflow._src.core.graph import GRADIENT_OVERRIDES, Graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.counterparts import VARIABLE_KEYS
from graphflow._src.interop.tensorflow.graph_util import every_node, extract_sub_graph, node_name
from graphflow._src.interop.tensorflow.writing import pruning
from graphflow._src.interop.tensorflow.writing.emitter import (
    Document,
    Emitter,
    NoForm,
    Value,
    set_attr,
    stated_attrs,
)
from graphflow._src.interop.tensorflow.writing.graphs import to_document
from graphflow._src.queue_runners.queue_runner import QueueRunner
from graphflow._src.saving.bundles import collections_in, plain, warn_of_lost
from graphflow._src.train.saved_keys import split_key
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import string
from graphflow_format.ir.rewriting import reachable
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.signatures import signature


def _add_saver(document: Document, variables: Mapping[str, Variable]) -> messages.SaverDef:
    """TensorFlow's loaders restore a checkpoint by running ops of the graph."""
    e = Emitter(document, document.unique("save"))
    path = e("PlaceholderWithDefault", e.typed(b"model", string), shape=())
    columns = zip(*map(split_key, variables), strict=True)
    keys, parts = (e.typed([text.encode() for text in column], string) for column in columns)
    held = [Value(x.op.name, 0, "", x.dtype.base_dtype) for x in variables.values()]
    e.outputs("SaveV2", path, keys, parts, held)
    saved = Emitter(document, e.name, controls=[e.node_defs[-1].name])("Identity", path)
    values = e.outputs("RestoreV2", path, keys, parts, dtypes=tuple(x.dtype for x in held))
    assigns = [
        e("Assign", ref, value, validate_shape=x.shape.is_fully_defined()).node
        for ref, value, x in zip(held, values, variables.values(), strict=True)
    ]
    return messages.SaverDef(
        filename_tensor_name=f"{path.node}:0",
        save_tensor_name=f"{saved.node}:0",
        restore_op_name=Emitter(document, e.name, controls=assigns).add("NoOp", [], {}).name,
        max_to_keep=5,
        keep_checkpoint_every_n_hours=10000,
        version=messages.SaverDef.V2,
    )


def _writable(graph_def: messages.GraphDef) -> set[str]:
    """The nodes that need no stand-in, for which TensorFlow Serving has no op."""
    users = defaultdict(list)
    for node_def in graph_def.node:
        for reference in node_def.input:
            users[node_name(reference)].append(node_def.name)
    formless = (x.name for x in graph_def.node if pruning.stand_ins(graph_def, [x]))
    return {x.name for x in graph_def.node} - reachable(formless, users.__getitem__)


def _variable_def(variable: Variable, written: set[str]) -> bytes:
    """A variable whose initial value could not be written is given its own snapshot for one."""
    snapshot = variable.snapshot
    has_start = variable.initializer.name in written
    message = messages.VariableDef(
        variable_name=variable.name,
        snapshot_name=snapshot.name,
        initializer_name=(variable.initializer if has_start else snapshot.op).name,
        initial_value_name=variable.initializer.inputs[1].name if has_start else "",
        trainable=variable.trainable,
        save_slice_info_def=variable._save_slice_info and variable._save_slice_info._asdict(),
    )
    return bytes(message.SerializeToString())


def _runner_def(runner: QueueRunner) -> bytes:
    message = messages.QueueRunnerDef(
        queue_name=runner.queue.queue_ref.op.name,
        enqueue_op_name=[op.name for op in runner.enqueue_ops],
        close_op_name=runner.close_op.name,
        cancel_op_name=runner.cancel_op.name,
        queue_closed_exception_types=[x.error_code for x in runner.queue_closed_exception_types],
    )
    return bytes(message.SerializeToString())


def _stored(key: str, x: object, written: set[str]) -> tuple[str, object]:
    """The kind of list that holds a member, and its entry there. Raises NoForm, saying why."""
    named = [x] if isinstance(x, (Tensor, Variable, Operation)) else getattr(x, "enqueue_ops", ())
    if any(node_name(each.name) not in written for each in named):
        raise NoForm("it is inside a cond or a loop, or needs an op that TensorFlow lacks")
    if isinstance(x, Variable) and key in VARIABLE_KEYS:
        return "bytes_list", _variable_def(x, written)
    if isinstance(x, QueueRunner):
        return "bytes_list", _runner_def(x)
    if isinstance(x, (Tensor, Variable, Operation)):
        return "node_list", x.name
    value = plain(x)
    if value is None:
        raise NoForm("a file cannot hold that type")
    if isinstance(value, (str, bytes)):
        return "bytes_list", os.fsencode(value)
    return ("float_list", value) if isinstance(value, float) else ("int64_list", int(value))


def _add_collection(
    message: messages.MetaGraphDef, key: str, members: Sequence[object], written: set[str]
) -> None:
    for x in members:
        try:
            kind, entry = _stored(key, x, written)
            if message.collection_def[key].WhichOneof("kind") not in (None, kind):
                raise NoForm("TensorFlow's files hold one kind of member in a collection")
            getattr(message.collection_def[key], kind).value.append(entry)
        except NoForm as reason:
            warn_of_lost(key, x, str(reason))


def strip_defaults(graph_def: messages.GraphDef) -> None:
    """Leave out each attribute that has its default, so that older versions can load the graph."""
    for node_def in every_node(graph_def):
        if theirs := signature(node_def.op):
            usual = type(node_def)()
            for name, value in stated_attrs(theirs, {}).items():
                set_attr(usual, name, theirs.kinds[name], value)
                if name in node_def.attr and node_def.attr[name] == usual.attr[name]:
                    del node_def.attr[name]


def to_meta_graph(
    graph: Graph, variables: Mapping[str, Variable], needed: Iterable[str], clear_devices: bool
) -> messages.MetaGraphDef:
    """Ops with no form in TensorFlow are left out, unless the `needed` nodes depend on them.

    With none needed, there is no telling what may go, so all must be written.
    """
    document = to_document(graph)
    saver_def = _add_saver(document, variables) if variables else None
    whole, roots = document.graph_def, [node_name(name) for name in needed]
    required = extract_sub_graph(whole, roots) if roots else whole
    pruning.require_forms(required)
    written = _writable(whole) | {x.name for x in required.node}
    kept = pruning.only(whole, [x for x in whole.node if x.name in written])
    message = messages.MetaGraphDef(graph_def=kept, saver_def=saver_def)
    if clear_devices:
        for node_def in every_node(message.graph_def):
            node_def.device = ""
    for key, members in collections_in(graph).items():
        if key != GraphKeys.SAVERS and not key.startswith(GRADIENT_OVERRIDES):  # stored otherwise
            _add_collection(message, key, members, written)
    return message
