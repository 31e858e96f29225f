"""import_meta_graph, which takes graphflow's `.meta` files and TensorFlow's."""

from __future__ import annotations

import os
from collections.abc import Mapping

from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.typing import TensorLike
from graphflow._src.saving import meta
from graphflow._src.saving.exported import ExportedGraph
from graphflow._src.train.saver import BUILT_SAVERS, Saver
from graphflow_format import codec
from graphflow_format.ir.program import Bundle
from graphflow_format.system.atomic import StrPath
from graphflow_format.tensorflow import messages


def _as_built(graph: Graph, saver_def: meta.SaverDef) -> meta.SaverDef:
    """Names that are taken mean what had them first. So, as in TensorFlow, a graph that is imported
    into the one that it was saved from restores the variables that were there.
    """
    for earlier in graph.get_collection(BUILT_SAVERS):
        if earlier._name == saver_def.name:
            return saver_def.of(saver_def.name, earlier._variables)
    return saver_def


def _saver(graph: Graph, saver_def: meta.SaverDef) -> Saver:
    with graph.name_scope(""):
        return Saver(name=saver_def.name, saver_def=saver_def, allow_empty=True)


def import_meta_graph(
    meta_graph_or_file: StrPath | bytes | Bundle | messages.MetaGraphDef,
    clear_devices: bool = False,
    import_scope: str | None = None,
    input_map: Mapping[str, TensorLike] | None = None,
    *,
    graph: Graph | None = None,
    allow_files: bool = False,
) -> Saver | None:
    """Add a saved graph to `graph` or the default one. Gives a Saver, if it has variables.

    The ops of a graph from a file read and write files only with `allow_files`.
    """
    source = meta_graph_or_file
    if graph is not None:
        with graph.as_default():
            options = clear_devices, import_scope, input_map
            return import_meta_graph(source, *options, allow_files=allow_files)
    graph = get_default_graph()
    if isinstance(source, ExportedGraph):
        source = source.current()
    path = os.fsdecode(source) if isinstance(source, (str, bytes, os.PathLike)) else None
    bundle = codec.read(path) if path and not meta.is_tensorflows(path) else source
    if isinstance(bundle, Bundle):
        trusted = allow_files or not path
        scope, mapped = import_scope or "", input_map or {}
        saver_def, collected = meta.add_to(graph, bundle, scope, mapped, clear_devices, trusted)
        for each in collected:
            graph.add_to_collection(GraphKeys.SAVERS, _saver(graph, _as_built(graph, each)))
    else:
        from graphflow._src.interop.tensorflow.importing import meta_graphs

        message = meta_graphs.read_meta_graph(path) if path else source
        imported = meta_graphs.add_meta_graph(
            message, import_scope, input_map, clear_devices, allow_files
        )
        if any(piece.part for piece in imported.pieces):
            return meta_graphs.PartitionedSaver(imported)
        saver_def = imported.saver_def
    saver_def = _as_built(graph, saver_def)
    return _saver(graph, saver_def) if saver_def.variables else None
