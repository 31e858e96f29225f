"""Imports a MetaGraphDef: its graph, its collections and its Saver."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from graphflow.framework.graph import get_default_graph
from graphflow.framework.scopes import GraphKeys
from graphflow.framework.tensor import Operand, Operation, Tensor
from graphflow.interop.importing.builder import Builder
from graphflow.interop.importing.graphs import add_graph, element
from graphflow.interop.importing.protos import damaged, read_message
from graphflow.interop.importing.restoring import Piece, pieces_behind, restore, whole
from graphflow.saving.meta import SaverDef, queue_runner
from graphflow.train.saver import Saver
from graphflow_format.checkpoints.wire import Message
from graphflow_format.errors import UnimplementedError

_OF_VARIABLES = {"global_step", "eval_step", "variables"}  # and those that end in "_variables"
# These describe TensorFlow's own Python objects.
_LEFT_OUT = {"cond_context", "while_context", GraphKeys.SAVERS}


class Imported(NamedTuple):
    builder: Builder
    saver_def: SaverDef
    pieces: list[Piece]


def read_meta_graph(path: str) -> Any:
    meta = read_message(path, MetaGraphDef)
    if not meta.graph_def.node:
        raise damaged(path, "it holds no graph")
    return meta


def _named(builder: Builder, name: str) -> Any:
    """As in TensorFlow, a name that was taken before the import means what had it first."""
    graph = builder.graph
    found = graph.as_graph_element(builder.prefix + name)
    return graph.variables.get(found.op.index, found) if isinstance(found, Tensor) else found


def _variable(builder: Builder, serialized: bytes) -> Any:
    stated = Message(serialized)  # a VariableDef
    variable = _named(builder, stated.data(1).decode())
    with contextlib.suppress(KeyError, ValueError):
        initializer = _named(builder, stated.data(2).decode())
        if initializer.type == "Assign":
            variable.initializer, variable.initial_value = initializer, initializer.inputs[1]
    return variable


def _runner(builder: Builder, serialized: bytes) -> Any:
    stated = Message(serialized)  # a QueueRunnerDef
    queue, close, cancel = (_named(builder, stated.data(n).decode()) for n in (1, 3, 4))
    enqueues = [_named(builder, name.decode()) for name in stated.chunks(2)]
    return queue_runner("OutOfRangeError", queue.outputs[0], close, cancel, *enqueues)


def _members(builder: Builder, key: str, stated: Any) -> Iterator[Any]:
    kind = stated.WhichOneof("kind")
    for value in getattr(stated, kind).value if kind else ():
        # A node inside a cond or a loop cannot be fetched, so it is of no use in a collection.
        with contextlib.suppress(KeyError, ValueError):
            if kind == "node_list":
                yield _named(builder, value)
            elif kind == "bytes_list" and (key in _OF_VARIABLES or key.endswith("_variables")):
                yield _variable(builder, value)
            elif kind == "bytes_list" and key == GraphKeys.QUEUE_RUNNERS:
                yield _runner(builder, value)
            else:
                yield value


def _add_collections(builder: Builder, stated: Mapping[str, Any]) -> None:
    for key in sorted(set(stated) - _LEFT_OUT):
        held = builder.graph.get_collection_ref(key)
        present = {id(x) for x in held if isinstance(x, (Operand, Operation))}
        held += [x for x in _members(builder, key, stated[key]) if id(x) not in present]
    for variable in builder.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES):
        variable.trainable = True


def add_meta_graph(
    meta: Any,
    scope: str | None = None,
    input_map: Mapping[str, Any] | None = None,
    clear_devices: bool = False,
    allow_files: bool = False,
) -> Imported:
    graph, stated = get_default_graph(), meta.saver_def
    outer = graph.unique_name(scope.removesuffix("/")) if scope else graph.get_name_scope()
    prefix = outer and f"{outer}/"
    builder = add_graph(meta.graph_def, input_map or {}, prefix, allow_files, clear_devices)
    _add_collections(builder, meta.collection_def)
    if stated.restore_op_name:
        name = stated.restore_op_name.partition(":")[0]
        own_op: Any = element(builder, name)
        pieces = pieces_behind(graph.get_operation_by_name(prefix + name)) or pieces_behind(own_op)
        saver_def = SaverDef(
            stated.max_to_keep,
            stated.sharded,
            stated.keep_checkpoint_every_n_hours,
            reshape=any(piece.reshaped for piece in pieces),
            name=prefix + (stated.restore_op_name.rpartition("/")[0] or "save"),
        )
    else:
        variables = graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
        own = (x for x in variables if x.name.startswith(prefix))
        pieces = whole({x.op.name.removeprefix(prefix): x for x in own})
        saver_def = SaverDef(name=graph.unique_name(f"{prefix}save", mark_as_used=False))
    by_key = {x.variable.op.name if x.part else x.key: x.variable for x in pieces}
    return Imported(builder, saver_def.of(saver_def.name, by_key), pieces)


class PartitionedSaver(Saver):
    """The Saver of a graph in which some variables are parts of one stored tensor."""

    def __init__(self, imported: Imported) -> None:
        super().__init__(name=imported.saver_def.name, saver_def=imported.saver_def)
        self._pieces = imported.pieces

    def restore(self, sess: Any, save_path: Any) -> None:
        self._variables_in(sess)
        restore(sess, os.fsdecode(save_path), self._pieces)

    def save(self, *args: Any, **kwargs: Any) -> None:
        raise UnimplementedError.because(
            "Partitioned variables can be restored, but not saved as such. A new tf.train.Saver()"
            " saves each part under its own name."
        )
