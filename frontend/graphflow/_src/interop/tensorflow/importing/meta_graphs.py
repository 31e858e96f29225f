"""Imports a MetaGraphDef: its graph, its collections and its Saver."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from graphflow._src.core.build import constant
from graphflow._src.core.error_codes import exception_type_from_error_code
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.interop.tensorflow.counterparts import VARIABLE_KEYS
from graphflow._src.interop.tensorflow.importing.builder import Builder
from graphflow._src.interop.tensorflow.importing.converters.lookups import fill
from graphflow._src.interop.tensorflow.importing.graphs import InputMap, add_graph, operation
from graphflow._src.interop.tensorflow.importing.inert import inert
from graphflow._src.interop.tensorflow.importing.protos import damaged, read_message
from graphflow._src.interop.tensorflow.importing.restoring import pieces_behind
from graphflow._src.interop.tensorflow.importing.specs import source_of
from graphflow._src.saving.bundles import guard_assets
from graphflow._src.saving.meta import SaverDef, default_saver, import_prefix, queue_runner
from graphflow._src.train.restoring import Piece, whole
from graphflow._src.train.saver import Saver
from graphflow._src.variables.variable import Variable
from graphflow_format.errors import UnimplementedError
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.checkpoints.reader import Reader

# These describe TensorFlow's own Python objects for its Switch and Merge nodes.
_LEFT_OUT = {"cond_context", "while_context"}


class Imported(NamedTuple):
    builder: Builder
    saver_def: SaverDef
    pieces: list[Piece]


def read_meta_graph(path: str) -> messages.MetaGraphDef:
    meta = read_message(path, messages.MetaGraphDef)
    if not meta.graph_def.node:
        raise damaged(path, "it holds no graph")
    return meta


def _stand_in(builder: Builder, name: str) -> Tensor | Operation:
    """For a node that has no op of its own, such as a table's handle or a Switch."""
    node, output = source_of(name)
    made = builder.made.get(node)
    value = made.values[output] if made and ":" in name and output < len(made.values) else None
    if isinstance(value, Tensor):
        return value
    if node not in builder.structure.specs:
        raise KeyError(f"A collection names '{name}', which is not in the graph")
    with builder.adding(builder.structure.specs[node]) as lacking:
        op = inert(lacking, [], "it has no value of its own here", output + 1)
    return op.outputs[output] if ":" in name else op


def _named(builder: Builder, name: str) -> Any:
    """As in TensorFlow, a name that was taken before the import means what had it first."""
    graph = builder.graph
    find = graph.get_tensor_by_name if ":" in name else graph.get_operation_by_name
    try:
        found = find(builder.prefix + name)
    except KeyError:
        found = _stand_in(builder, name)
    return graph.variables.get(found.op.index, found) if isinstance(found, Tensor) else found


def _variable(builder: Builder, serialized: bytes) -> object:
    stated = messages.parse(messages.VariableDef, serialized)
    variable = _named(builder, stated.variable_name)
    with contextlib.suppress(KeyError, ValueError):  # tools strip initializers
        initializer = builder.graph.get_operation_by_name(builder.prefix + stated.initializer_name)
        if initializer.type == "Assign":
            variable.initializer, variable.initial_value = initializer, initializer.inputs[1]
    return variable


def _runner(builder: Builder, serialized: bytes) -> object:
    stated = messages.parse(messages.QueueRunnerDef, serialized)
    names = stated.queue_name, stated.close_op_name, stated.cancel_op_name, *stated.enqueue_op_name
    queue, close, cancel, *enqueues = (_named(builder, name) for name in names)
    codes = stated.queue_closed_exception_types
    errors = " ".join(exception_type_from_error_code(code).__name__ for code in codes)
    return queue_runner(errors or "OutOfRangeError", queue.outputs[0], close, cancel, *enqueues)


def _described(builder: Builder, stated: messages.SaverDef) -> Imported:
    """What a SaverDef saves, or if it is empty, a Saver of the global variables."""
    graph, prefix = builder.graph, builder.prefix
    if not stated.restore_op_name:
        default = default_saver(graph, prefix)
        return Imported(builder, default, whole(default.variables))
    name = stated.restore_op_name.partition(":")[0]
    own_op = operation(builder, name)
    pieces = pieces_behind(graph.get_operation_by_name(prefix + name)) or pieces_behind(own_op)
    saver_def = SaverDef(
        stated.max_to_keep,
        stated.sharded,
        stated.keep_checkpoint_every_n_hours,
        reshape=any(piece.reshaped for piece in pieces),
        name=prefix + (stated.restore_op_name.rpartition("/")[0] or "save"),
    )
    by_key = {x.variable.op.name if x.part else x.key: x.variable for x in pieces}
    return Imported(builder, saver_def.of(saver_def.name, by_key), pieces)


def _saver(builder: Builder, serialized: bytes) -> Saver:
    imported = _described(builder, messages.parse(messages.SaverDef, serialized))
    if any(piece.part for piece in imported.pieces):
        return PartitionedSaver(imported)
    with builder.graph.name_scope(""):
        return Saver(name=imported.saver_def.name, saver_def=imported.saver_def, allow_empty=True)


# How the members of these collections are made from their bytes.
_FROM_BYTES: dict[str, Callable[[Builder, bytes], object]] = {
    GraphKeys.QUEUE_RUNNERS: _runner,
    GraphKeys.SAVERS: _saver,
    **dict.fromkeys(VARIABLE_KEYS, _variable),
}


def _member(builder: Builder, key: str, value: str | bytes | float) -> object:
    """Text names a node, and bytes may be a message."""
    if isinstance(value, str):
        return _named(builder, value)
    if isinstance(value, bytes) and key in _FROM_BYTES:
        return _FROM_BYTES[key](builder, value)
    if isinstance(value, bytes) and key.endswith("_variables"):
        with contextlib.suppress(KeyError, ValueError):  # as graphflow's first release wrote them
            return _variable(builder, value)
    return value


def _members(builder: Builder, key: str, stated: messages.CollectionDef) -> Iterator[object]:
    kind = stated.WhichOneof("kind")
    for value in getattr(stated, kind).value if kind else ():
        try:
            yield _member(builder, key, value)
        except (KeyError, ValueError) as error:  # tools that prune a graph leave such members
            problem = f"The collection {key!r} is imported without a member: {error.args[0]}"
            warnings.warn(problem, stacklevel=1)


def _add_collections(builder: Builder, stated: Mapping[str, messages.CollectionDef]) -> None:
    for key in sorted(set(stated) - _LEFT_OUT):
        held = builder.graph.get_collection_ref(key)
        present = {id(x) for x in held if isinstance(x, (Operand, Operation))}
        held += [x for x in _members(builder, key, stated[key]) if id(x) not in present]
    for variable in builder.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES):
        variable.trainable = True


def add_meta_graph(
    meta: messages.MetaGraphDef,
    scope: str | None = None,
    input_map: InputMap | None = None,
    clear_devices: bool = False,
    allow_files: bool = False,
) -> Imported:
    graph = get_default_graph()
    prefix, first = import_prefix(graph, scope), graph.version
    builder = add_graph(meta.graph_def, input_map or {}, prefix, allow_files, clear_devices)
    _add_collections(builder, meta.collection_def)
    if not allow_files:
        guard_assets(graph, first)
    return _described(builder, meta.saver_def)


def restore_tables(sess: Session, reader: Reader, builder: Builder) -> None:
    with sess.graph.as_default():
        for keys, table in builder.file.saved_tables.items():
            sess.run(fill(table, *(constant(reader.get_tensor(key)) for key in keys)))


class PartitionedSaver(Saver):
    """The Saver of a graph in which some variables are parts of one stored tensor."""

    def __init__(self, imported: Imported) -> None:
        super().__init__(name=imported.saver_def.name, saver_def=imported.saver_def)
        self._parts = imported.pieces

    def _pieces(self, reader: Reader, variables: Mapping[str, Variable]) -> list[Piece]:
        return self._parts

    def save(self, *args: object, **kwargs: object) -> None:
        raise UnimplementedError.because(
            "Partitioned variables can be restored, but not saved as such. A new tf.train.Saver()"
            " saves each part under its own name."
        )
