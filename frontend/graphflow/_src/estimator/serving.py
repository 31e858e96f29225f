"""What an exported model takes and gives."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.interop.tensorflow.saved_model.signature_def_utils import (
    Tensors,
    classification_signature_def,
    is_valid_signature,
    predict_signature_def,
    regression_signature_def,
)
from graphflow._src.ops import arrays
from graphflow._src.ops.examples import Features, parse_example
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import string
from graphflow_format.tensorflow import messages

_X = TypeVar("_X", bound=Operand | SparseTensor)


def _by_name(given: Mapping[str, _X] | _X, single_name: str) -> dict[str, _X]:
    named = dict(given) if isinstance(given, Mapping) else {single_name: given}
    for name, x in named.items():
        if not isinstance(x, (Operand, SparseTensor)):
            raise ValueError(f"{name} must be a Tensor or a SparseTensor, not {x!r}")
    return named


def _examples(receiver_tensors: Tensors) -> Tensor:
    match list(receiver_tensors.values()):
        case [Tensor() as examples]:
            return examples
    raise ValueError(f"The input must be one tensor of Examples, not {list(receiver_tensors)}")


class ExportOutput:
    """The results of one signature of a SavedModel."""

    def as_signature_def(self, receiver_tensors: Tensors) -> messages.SignatureDef:
        """Raises ValueError if this kind of signature cannot have these inputs."""
        raise NotImplementedError(f"{type(self).__name__} has no as_signature_def")


@dataclass
class ClassificationOutput(ExportOutput):
    """The scores of classes, their names as strings, or both, for serialized Examples."""

    scores: Tensor | None = None
    classes: Tensor | None = None

    def __post_init__(self) -> None:
        if self.scores is None and self.classes is None:
            raise ValueError("At least one of scores and classes must be set.")
        if self.scores is not None and not self.scores.dtype.is_floating:
            raise ValueError(f"Classification scores must be floats, not {self.scores!r}")
        if self.classes is not None and self.classes.dtype is not string:
            raise ValueError(f"Classification classes must be strings, not {self.classes!r}")

    def as_signature_def(self, receiver_tensors: Tensors) -> messages.SignatureDef:
        return classification_signature_def(_examples(receiver_tensors), self.classes, self.scores)


@dataclass
class RegressionOutput(ExportOutput):
    """A number for each serialized Example."""

    value: Tensor

    def __post_init__(self) -> None:
        if not (isinstance(self.value, Tensor) and self.value.dtype.is_floating):
            raise ValueError(f"A regression's value must be a float Tensor, not {self.value!r}")

    def as_signature_def(self, receiver_tensors: Tensors) -> messages.SignatureDef:
        return regression_signature_def(_examples(receiver_tensors), self.value)


class PredictOutput(ExportOutput):
    """Any tensors by name, for any inputs. A single one is named "output"."""

    def __init__(self, outputs: Tensors | Tensor | Variable) -> None:
        self.outputs: dict[str, Tensor | Variable | SparseTensor] = _by_name(outputs, "output")

    def as_signature_def(self, receiver_tensors: Tensors) -> messages.SignatureDef:
        return predict_signature_def(receiver_tensors, self.outputs)


class _Receiver(NamedTuple):
    features: Mapping[str, Tensor | SparseTensor] | Tensor | SparseTensor
    receiver_tensors: Tensors
    receiver_tensors_alternatives: Mapping[str, Tensors] | None


class TensorServingInputReceiver(_Receiver):
    """A ServingInputReceiver for a model function that takes one tensor, and not a dict."""

    def __new__(
        cls,
        features: Mapping[str, Tensor | SparseTensor] | Tensor | SparseTensor,
        receiver_tensors: Tensors | Tensor,
        receiver_tensors_alternatives: Mapping[str, Tensors | Tensor] | None = None,
    ) -> Self:
        _by_name(features, "feature")
        given = receiver_tensors_alternatives or {}
        others = {name: _by_name(x, "input") for name, x in given.items()}
        return super().__new__(cls, features, _by_name(receiver_tensors, "input"), others or None)


class ServingInputReceiver(TensorServingInputReceiver):
    """The tensors that a served model is fed, and the features that are made from them."""

    def __new__(
        cls,
        features: Mapping[str, Tensor | SparseTensor] | Tensor | SparseTensor,
        receiver_tensors: Tensors | Tensor,
        receiver_tensors_alternatives: Mapping[str, Tensors | Tensor] | None = None,
    ) -> Self:
        named = _by_name(features, "feature")
        return super().__new__(cls, named, receiver_tensors, receiver_tensors_alternatives)


ReceiverFn = Callable[[], TensorServingInputReceiver]


def build_parsing_serving_input_receiver_fn(
    feature_spec: Features, default_batch_size: int | None = None
) -> ReceiverFn:
    """For a model that is fed serialized Examples, under the name "examples"."""

    def receiver() -> ServingInputReceiver:
        examples = arrays.placeholder(string, [default_batch_size], "input_example_tensor")
        return ServingInputReceiver(parse_example(examples, feature_spec), {"examples": examples})

    return receiver


def build_raw_serving_input_receiver_fn(
    features: Mapping[str, Tensor], default_batch_size: int | None = None
) -> ReceiverFn:
    """For a model that is fed its features, with the names, dtypes and shapes of these."""

    def like(x: Tensor) -> Tensor:
        sizes = x.shape.sizes
        shape = None if sizes is None else [default_batch_size, *sizes[1:]]
        return arrays.placeholder(x.dtype, shape, x.op.name)

    def receiver() -> ServingInputReceiver:
        fed = {name: like(x) for name, x in features.items()}
        return ServingInputReceiver(fed, fed)

    return receiver


def signatures(
    receiver: _Receiver, outputs: Mapping[str, ExportOutput]
) -> dict[str, messages.SignatureDef]:
    """One for each set of inputs and each output that can be served with it."""
    others = getattr(receiver, "receiver_tensors_alternatives", None) or {}
    inputs = {"": receiver.receiver_tensors} | {f"{name}:": x for name, x in others.items()}
    found = {}
    for prefix, tensors in inputs.items():
        for key, output in outputs.items():
            with contextlib.suppress(ValueError):
                found[f"{prefix}{key}"] = output.as_signature_def(tensors)
    return {key: x for key, x in found.items() if is_valid_signature(x)}
