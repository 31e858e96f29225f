"""SignatureDefs: the names by which a SavedModel is fed and run."""

from __future__ import annotations

from collections.abc import Mapping

from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.interop.tensorflow.saved_model import signature_constants as names
from graphflow._src.interop.tensorflow.saved_model.utils import build_tensor_info
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import DType, float32, string
from graphflow_format.tensorflow import messages

Tensors = Mapping[str, Tensor | Variable | SparseTensor]


def build_signature_def(
    inputs: Mapping[str, messages.TensorInfo] | None = None,
    outputs: Mapping[str, messages.TensorInfo] | None = None,
    method_name: str | None = None,
) -> messages.SignatureDef:
    """A signature, from TensorInfo messages by their keys."""
    return messages.SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name)


def _of_tensors(inputs: Tensors, outputs: Tensors, method_name: str) -> messages.SignatureDef:
    sides = ({key: build_tensor_info(x) for key, x in side.items()} for side in (inputs, outputs))
    return build_signature_def(next(sides), next(sides), method_name)


def _required(what: str, x: object, dtype: DType) -> Tensor:
    if not isinstance(x, Tensor) or x.dtype is not dtype:
        raise ValueError(f"`{what}` must be a {dtype.name} Tensor, not {x!r}")
    return x


def predict_signature_def(inputs: Tensors, outputs: Tensors) -> messages.SignatureDef:
    """A signature for TensorFlow Serving's Predict, which takes and gives any tensors."""
    if not (inputs and outputs):
        raise ValueError("A prediction needs both inputs and outputs")
    return _of_tensors(inputs, outputs, names.PREDICT_METHOD_NAME)


def regression_signature_def(examples: Tensor, predictions: Tensor) -> messages.SignatureDef:
    """A signature that takes serialized Examples, and gives a number for each."""
    inputs = {names.REGRESS_INPUTS: _required("examples", examples, string)}
    outputs = {names.REGRESS_OUTPUTS: _required("predictions", predictions, float32)}
    return _of_tensors(inputs, outputs, names.REGRESS_METHOD_NAME)


def classification_signature_def(
    examples: Tensor, classes: Tensor | None, scores: Tensor | None
) -> messages.SignatureDef:
    """A signature that takes serialized Examples, and gives classes, scores or both."""
    inputs, outputs = {names.CLASSIFY_INPUTS: _required("examples", examples, string)}, {}
    if classes is not None:
        outputs[names.CLASSIFY_OUTPUT_CLASSES] = _required("classes", classes, string)
    if scores is not None or not outputs:
        outputs[names.CLASSIFY_OUTPUT_SCORES] = _required("scores", scores, float32)
    return _of_tensors(inputs, outputs, names.CLASSIFY_METHOD_NAME)


# The outputs that each method which takes serialized Examples may have.
_OUTPUTS = {
    names.REGRESS_METHOD_NAME: {names.REGRESS_OUTPUTS: float32},
    names.CLASSIFY_METHOD_NAME: {
        names.CLASSIFY_OUTPUT_CLASSES: string,
        names.CLASSIFY_OUTPUT_SCORES: float32,
    },
}


def is_valid_signature(signature_def: messages.SignatureDef | None) -> bool:
    """Whether TensorFlow Serving would serve it."""
    if signature_def is None or not (signature_def.inputs and signature_def.outputs):
        return False
    if signature_def.method_name == names.PREDICT_METHOD_NAME:
        return True
    allowed = _OUTPUTS.get(signature_def.method_name, {})
    inputs = {key: x.dtype for key, x in signature_def.inputs.items()}
    return inputs == {names.CLASSIFY_INPUTS: string.as_datatype_enum} and all(
        key in allowed and x.dtype == allowed[key].as_datatype_enum
        for key, x in signature_def.outputs.items()
    )
