"""Strings in base64, zlib and JSON, and tensors and sounds as strings. All run on the host."""

from __future__ import annotations

from graphflow_format.ir.dtypes import ANY, STRING, DType, float32, int32, string
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.queues import COMPRESSIONS
from graphflow_format.ops.schema import (
    AttrKind,
    Effect,
    Input,
    Kind,
    Rule,
    Schema,
    own,
    require_dtype,
)


def _declare(name: str, inputs: dict[str, Input], rule: Rule, **attrs: AttrKind) -> None:
    Schema(name, inputs, rule, None, attrs, Effect.HOST, since=2)


def _texts(x: TensorType, **attrs: object) -> TensorType:
    return TensorType(string, x.shape)


def _parsed(serialized: TensorType, out_type: DType) -> TensorType:
    return TensorType(require_dtype(out_type, ANY), None)


def _sound(audio: TensorType, sample_rate: TensorType) -> TensorType:
    return TensorType(string, ())


_declare("EncodeBase64", {"input": own(STRING)}, _texts, pad=Kind.BOOL)
_declare("DecodeBase64", {"input": own(STRING)}, _texts)
_declare("SerializeTensor", {"tensor": own(ANY)}, lambda x: TensorType(string, ()))
_declare("ParseTensor", {"serialized": own(STRING, 0)}, _parsed, out_type=Kind.DTYPE)
_declare("DecodeCompressed", {"bytes": own(STRING)}, _texts, compression_type=COMPRESSIONS)
_declare("DecodeJSONExample", {"json_examples": own(STRING)}, _texts)
_declare(
    "EncodeWav",
    {"audio": own(frozenset({float32}), 2), "sample_rate": own(frozenset({int32}), 0)},
    _sound,
)
