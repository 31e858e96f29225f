"""`tensorflow.python.tools.freeze_graph`, and the small functions of TensorFlow's other tools."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

from graphflow._src.core.graph import Graph
from graphflow._src.core.session import Session
from graphflow._src.interop.tensorflow.graph_util import every_node, extract_sub_graph
from graphflow._src.interop.tensorflow.importing.any_meta_graph import import_meta_graph
from graphflow._src.interop.tensorflow.importing.graphs import import_graph_def
from graphflow._src.interop.tensorflow.importing.protos import read_message
from graphflow._src.interop.tensorflow.saved_model import loader
from graphflow._src.interop.tensorflow.writing.freeze import convert_variables_to_constants
from graphflow._src.saving.meta import SaverDef
from graphflow._src.train.saver import Saver
from graphflow_format.ir.program import Bundle
from graphflow_format.system import atomic
from graphflow_format.tensorflow import messages


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _import_restored(
    session: Session,
    graph_def: messages.GraphDef,
    saver_def: SaverDef | None,
    checkpoint: str | None,
) -> None:
    """A variable's key is its name, unless `saver_def` has another."""
    import_graph_def(graph_def, name="")
    keys = {x.op.name: key for key, x in saver_def.variables.items()} if saver_def else {}
    if named := {keys.get(x.op.name, x.op.name): x for x in session.graph.variables.values()}:
        Saver(named).restore(session, checkpoint)


def freeze_graph_with_def_protos(
    input_graph_def: messages.GraphDef | None,
    input_saver_def: SaverDef | messages.SaverDef | None,
    input_checkpoint: str | None,
    output_node_names: str,
    restore_op_name: str | None,
    filename_tensor_name: str | None,
    output_graph: str | None,
    clear_devices: bool,
    initializer_nodes: str | None,
    variable_names_whitelist: str = "",
    variable_names_blacklist: str = "",
    input_meta_graph_def: str | Bundle | messages.MetaGraphDef | None = None,
    input_saved_model_dir: str | None = None,
    saved_model_tags: Iterable[str] | None = None,
    checkpoint_version: int = SaverDef.V2,
) -> messages.GraphDef:
    """`freeze_graph` for a graph in memory. A checkpoint of either version is read."""
    outputs, starts = _names(output_node_names), _names(initializer_nodes or "")
    if not outputs:
        raise ValueError("Name the outputs to keep in output_node_names")
    meta, saver_def = input_meta_graph_def, input_saver_def
    if isinstance(saver_def, messages.SaverDef):  # TensorFlow's, whose ops are in the graph
        meta = meta or messages.MetaGraphDef(graph_def=input_graph_def, saver_def=saver_def)
    with Session(graph=Graph()) as session:
        if input_saved_model_dir:
            loader.load(session, saved_model_tags or [], input_saved_model_dir)
        elif meta:
            if saver := import_meta_graph(meta):
                saver.restore(session, input_checkpoint)
        elif input_graph_def is None:
            raise ValueError("There is no graph to freeze: give a graph, a meta graph or a folder")
        else:
            part = extract_sub_graph(input_graph_def, outputs + starts)
            _import_restored(session, part, saver_def, input_checkpoint)
        session.run(starts)
        lists = _names(variable_names_whitelist) or None, _names(variable_names_blacklist)
        frozen = convert_variables_to_constants(session, session.graph_def, outputs, *lists)
    for node in every_node(frozen) if clear_devices else ():
        node.device = ""
    if output_graph:
        with atomic.replacing(output_graph) as file:
            file.write(frozen.SerializeToString())
    return frozen


def freeze_graph(
    input_graph: str | None,
    input_saver: str | None,
    input_binary: bool,
    input_checkpoint: str | None,
    output_node_names: str,
    restore_op_name: str | None,
    filename_tensor_name: str | None,
    output_graph: str | None,
    clear_devices: bool,
    initializer_nodes: str | None,
    variable_names_whitelist: str = "",
    variable_names_blacklist: str = "",
    input_meta_graph: str | None = None,
    input_saved_model_dir: str | None = None,
    saved_model_tags: str = "serve",
    checkpoint_version: int = SaverDef.V2,
) -> messages.GraphDef:
    """Write the part of a graph that some outputs need, with a checkpoint's values as constants.

    Lists of names have commas. As in TensorFlow, the names of the Saver's ops are not used.
    Whether a file is binary or text is told from the file.
    """
    if input_meta_graph or input_saved_model_dir:  # which have their own
        input_graph = input_saver = None
    return freeze_graph_with_def_protos(
        read_message(input_graph, messages.GraphDef) if input_graph else None,
        read_message(input_saver, messages.SaverDef) if input_saver else None,
        input_checkpoint,
        output_node_names,
        restore_op_name,
        filename_tensor_name,
        output_graph,
        clear_devices,
        initializer_nodes,
        variable_names_whitelist,
        variable_names_blacklist,
        input_meta_graph,
        input_saved_model_dir,
        _names(saved_model_tags),
        checkpoint_version,
    )


def get_path_to_datafile(path: str) -> str:
    """A path from the folder of the file that calls this."""
    return os.path.join(os.path.dirname(sys._getframe(1).f_code.co_filename), path)
