"""A model's signatures, as the metadata method gives them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from graphflow._src.core.tensor import Tensor
from graphflow._src.interop.tensorflow.importing import locations, saved_models
from graphflow._src.models.model import Model
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.tensor_proto import fill_shape


def _tensor_info(x: Tensor) -> messages.TensorInfo:
    info = messages.TensorInfo(name=x.name, dtype=x.dtype.as_datatype_enum)
    info.tensor_shape.SetInParent()
    fill_shape(info.tensor_shape, x.type.shape)
    return info


def _messages(path: Path, model: Model, tags: Sequence[str]) -> Mapping[str, messages.SignatureDef]:
    if locations.main_file(str(path)):
        metas = saved_models.read_meta_graphs(str(path))
        meta = saved_models.tagged(metas, tags or ["serve"], str(path)) if metas[1:] else metas[0]
        if meta.signature_def:
            return dict(meta.signature_def)
    return {
        key: messages.SignatureDef(
            inputs={name: _tensor_info(x) for name, x in signature.inputs.items()},
            outputs={name: _tensor_info(y) for name, y in signature.outputs.items()},
            method_name=signature.method_name,
        )
        for key, signature in model.signatures.items()
    }


def signature_defs(path: Path, model: Model, tags: Sequence[str]) -> dict[str, object]:
    """In protobuf's JSON. A SavedModel's are just as its file has them."""
    return {
        key: MessageToDict(
            x, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        for key, x in _messages(path, model, tags).items()
    }
