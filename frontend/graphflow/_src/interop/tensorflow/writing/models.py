"""A model as a frozen GraphDef or as a SavedModel."""

from __future__ import annotations

from pathlib import Path

from graphflow._src.core.scopes import GraphKeys
from graphflow._src.interop.tensorflow.saved_model.builder import SavedModelBuilder
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    DEFAULT_SERVING_SIGNATURE_DEF_KEY,
    PREDICT_METHOD_NAME,
)
from graphflow._src.interop.tensorflow.saved_model.signature_def_utils import build_signature_def
from graphflow._src.interop.tensorflow.saved_model.tag_constants import SERVING
from graphflow._src.interop.tensorflow.saved_model.utils import build_tensor_info
from graphflow._src.interop.tensorflow.writing.files import write_graph
from graphflow._src.interop.tensorflow.writing.freeze import convert_variables_to_constants
from graphflow._src.interop.tensorflow.writing.pruning import require_forms
from graphflow._src.ops.control import group
from graphflow._src.saving.named_graph import NamedGraph
from graphflow._src.train.saver import Saver
from graphflow_format.errors import InvalidArgumentError


def to_frozen_graph(model: NamedGraph, path: Path) -> None:
    if not model.outputs:
        raise InvalidArgumentError.because("A frozen graph needs outputs, and the model has none")
    ends = [x.op.name for x in (*model.inputs.values(), *model.outputs.values())]
    frozen = convert_variables_to_constants(model.session, model.graph.as_graph_def(), ends)
    write_graph(frozen, path.parent, path.name, as_text=path.suffix.lower() == ".pbtxt")


def to_saved_model(model: NamedGraph, path: Path) -> None:
    inputs, outputs = (
        {name: build_tensor_info(x) for name, x in side.items()}
        for side in (model.inputs, model.outputs)
    )
    signature = build_signature_def(inputs, outputs, PREDICT_METHOD_NAME)
    require_forms(model.graph.as_graph_def())  # the targets too, which no signature names
    if path.is_file() or any(path.glob("*")):
        raise InvalidArgumentError.because(f"{path} exists, and is not an empty folder")
    assets = model.graph.get_collection(GraphKeys.ASSET_FILEPATHS)
    with model.graph.as_default():
        saver = Saver(model.variables, allow_empty=True)
        fills = model.graph.get_collection(GraphKeys.TABLE_INITIALIZERS)
        main_op = group(fills, name="init_all_tables") if fills else None
    builder, signatures = SavedModelBuilder(path), {DEFAULT_SERVING_SIGNATURE_DEF_KEY: signature}
    builder.add_meta_graph_and_variables(
        model.session, [SERVING], signatures, assets, main_op, clear_devices=True, saver=saver
    )
    builder.save()
