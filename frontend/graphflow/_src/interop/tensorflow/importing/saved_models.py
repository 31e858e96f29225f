"""Loads a SavedModel into a session."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath

from graphflow._src.core.graph import Graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.importing.builder import Builder
from graphflow._src.interop.tensorflow.importing.graphs import InputMap, element, operation
from graphflow._src.interop.tensorflow.importing.locations import FILE_NAMES, main_file
from graphflow._src.interop.tensorflow.importing.meta_graphs import (
    Imported,
    add_meta_graph,
    restore_tables,
)
from graphflow._src.interop.tensorflow.importing.protos import damaged, read_message
from graphflow._src.interop.tensorflow.saved_model import constants
from graphflow._src.train.checkpoint_reading import NewCheckpointReader
from graphflow._src.train.object_graphs import stored_graph
from graphflow._src.train.restoring import Piece, restore
from graphflow_format.errors import NotFoundError, UnimplementedError
from graphflow_format.ops.unsupported import UNSUPPORTED
from graphflow_format.system.os_errors import translated_errors
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.checkpoints.reader import Reader

Feeds = dict[Tensor | Operation, str | bytes]


def read_meta_graphs(folder: str) -> list[messages.MetaGraphDef]:
    path = main_file(folder)
    if path is None:
        raise OSError(f"SavedModel file does not exist at: {folder}/{{{'|'.join(FILE_NAMES)}}}")
    metas = list(read_message(path, messages.SavedModel).meta_graphs)
    if not metas or not all(meta.graph_def.node for meta in metas):
        raise damaged(path, "it holds no graph")
    return metas


def tagged(
    metas: list[messages.MetaGraphDef], tags: Iterable[str], folder: str
) -> messages.MetaGraphDef:
    wanted, known = set(tags), [list(meta.meta_info_def.tags) for meta in metas]
    for meta, own in zip(metas, known, strict=True):
        if set(own) == wanted:
            return meta
    raise RuntimeError(f"{folder} has no MetaGraphDef with the tags {sorted(wanted)}, but {known}")


def signatures(meta: messages.MetaGraphDef) -> dict[str, messages.SignatureDef]:
    return {key: x for key, x in sorted(meta.signature_def.items()) if not key.startswith("__")}


def assets(builder: Builder, meta: messages.MetaGraphDef, folder: str) -> Feeds:
    """Feeds for each asset's path and, so that no op needs to open it, for its contents."""
    packed = meta.collection_def.get(constants.ASSETS_KEY)
    listed = (
        [messages.AssetFileDef.FromString(x.value) for x in packed.any_list.value] if packed else []
    )
    root, paths = os.path.join(folder, constants.ASSETS_DIRECTORY), {}
    for asset in meta.asset_file_def or listed:
        path = os.path.join(root, asset.filename)
        if (name := PurePath(asset.filename)).anchor or os.pardir in name.parts:
            raise damaged(folder, f"its asset {asset.filename} is outside its folder")
        paths[element(builder, asset.tensor_info.name)] = path
    feeds: Feeds = dict(paths)
    for op in builder.graph.operations if paths else ():
        if op.type == "ReadFile" and op.region is None and (source := _path_behind(op, paths)):
            with translated_errors(source), open(source, "rb") as file:
                feeds[op.outputs[0]] = file.read()
    return feeds


def _path_behind(read: Operation, paths: Mapping[Tensor | Operation, str]) -> str | None:
    """The asset that an op reads. TensorFlow 2 passes the path on through a variable."""
    x, seen = read.inputs[0], set()
    while x not in paths and x not in seen:
        seen.add(x)
        if x.op.type == "Identity":
            x = x.op.inputs[0]
        elif x.op.index in x.graph.variables:
            x = x.graph.variables[x.op.index].initial_value
    return paths.get(x)


def init_names(meta: messages.MetaGraphDef) -> list[str]:
    names: list[str] = []
    for key in (constants.LEGACY_INIT_OP_KEY, constants.MAIN_OP_KEY):
        names = meta.collection_def[key].node_list.value[:] if key in meta.collection_def else names
    if stated := meta.signature_def.get(constants.INIT_OP_SIGNATURE_KEY):
        names = [x.name for x in stated.outputs.values()]
    return names


def _init_ops(builder: Builder, meta: messages.MetaGraphDef) -> Iterator[Operation]:
    """What sets up something that is not supported is left out, as nothing can use that."""
    pending: list[Operation] = [operation(builder, name) for name in init_names(meta)]
    for op in pending:
        if op.type == "NoOp":
            pending += [x for x in op.control_inputs if x not in pending]
        elif op.type != UNSUPPORTED:
            yield op


def _weights(folder: str) -> Reader:
    names = constants.VARIABLES_DIRECTORY, constants.VARIABLES_FILENAME
    return NewCheckpointReader(os.path.join(folder, *names))


def _trainable_keys(meta: messages.MetaGraphDef, reader: Reader) -> set[str]:
    """The objects of TensorFlow 2 have the same numbers in a model and in its checkpoint.

    A frozen Keras layer's variables keep their flag, but its model does not list them.
    """
    objects = meta.object_graph_def.nodes
    if not objects or (stored := stored_graph(reader)) is None:
        return set()
    numbers = {at for at, x in enumerate(objects[: len(stored.nodes)]) if x.variable.trainable}
    for child in objects[0].children:
        if child.local_name == "trainable_variables" and 0 <= child.node_id < len(objects):
            numbers &= {x.node_id for x in objects[child.node_id].children}
    return {x.checkpoint_key for at in numbers for x in stored.nodes[at].attributes}


def _collect_variables(
    graph: Graph, meta: messages.MetaGraphDef, reader: Reader, pieces: Iterable[Piece]
) -> None:
    """TensorFlow 2 has no collections, in which optimizers and Savers look for variables."""
    keys, listed = (
        _trainable_keys(meta, reader),
        set(graph.get_collection(GraphKeys.GLOBAL_VARIABLES)),
    )
    for variable, key in {x.variable: x.key for x in pieces if x.variable not in listed}.items():
        variable.trainable = key in keys
        graph.add_to_collection(GraphKeys.GLOBAL_VARIABLES, variable)
        if variable.trainable:
            graph.add_to_collection(GraphKeys.TRAINABLE_VARIABLES, variable)


def add_to(
    graph: Graph,
    meta: messages.MetaGraphDef,
    folder: str,
    scope: str | None = None,
    input_map: InputMap | None = None,
    clear_devices: bool = False,
    allow_files: bool = False,
) -> Imported:
    if meta.HasField("object_graph_def") and not signatures(meta):
        raise UnimplementedError.because(
            f"{folder} is a TensorFlow 2 SavedModel without signatures, which holds only Python"
            " objects. Save it again with tf.saved_model.save(..., signatures=...)."
        )
    with graph.as_default():
        imported = add_meta_graph(meta, scope, input_map, clear_devices, allow_files)
    if imported.pieces and meta.HasField("object_graph_def"):
        with contextlib.suppress(NotFoundError):  # which `start` reports, if the values are wanted
            _collect_variables(graph, meta, _weights(folder), imported.pieces)
    return imported


def start(sess: Session, imported: Imported, meta: messages.MetaGraphDef, folder: str) -> None:
    """Restore the variables and the tables, and run the init op."""
    builder, _, pieces = imported
    if pieces or builder.file.saved_tables:
        restore(sess, reader := _weights(folder), pieces)
        restore_tables(sess, reader, builder)
    if ops := list(_init_ops(builder, meta)):
        sess.run(ops, assets(builder, meta, folder))
