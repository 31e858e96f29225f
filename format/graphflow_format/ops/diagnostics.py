"""Ops that assert, print, or call Python."""

from __future__ import annotations

from graphflow_format.ir.dtypes import ANY, BOOL, DType, string
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ir.terms import Term
from graphflow_format.ops.checks import forbid
from graphflow_format.ops.schema import Effect, Kind, Schema, many, own


def _no_outputs(*inputs: object, **attrs: object) -> tuple[()]:
    return ()


def _require(result: None, condition: Term, message: str) -> tuple[()]:
    forbid(~condition, message)
    return ()


def _results(inputs: list[TensorType], Tout: tuple[DType, ...], func: object) -> list[TensorType]:
    return [TensorType(dtype, None) for dtype in Tout]


def _formatted(
    inputs: list[TensorType], template: str, placeholder: str, summarize: int
) -> TensorType:
    if not placeholder or template.count(placeholder) != len(inputs):
        raise ValueError(f"{template!r} must have {placeholder!r} once for each of the inputs")
    return TensorType(string, ())


_DATA = {"data": many(ANY, shared=False)}
_SUMMARIZE = {"summarize": Kind.INT}

# Fails unless all of `condition` is true. Its message is fixed, so it stays within a segment.
Schema("Require", {"condition": own(BOOL)}, _no_outputs, _require, {"message": Kind.STR})
# The same, with the values of `data` in the message.
Schema("Assert", {"condition": own(BOOL)} | _DATA, _no_outputs, None, _SUMMARIZE, Effect.HOST)
Schema(
    "Print",
    _DATA,
    _no_outputs,
    attrs={"message": Kind.STR, "first_n": Kind.INT} | _SUMMARIZE,
    effects=Effect.HOST,
)
# Writes its inputs with nothing between them.
Schema(
    "PrintV2",
    _DATA,
    _no_outputs,
    attrs={"output_stream": ("stdout", "stderr"), "summarize": Kind.INT},
    effects=Effect.HOST,
)
Schema(
    "StringFormat",
    _DATA,
    _formatted,
    attrs={"template": Kind.STR, "placeholder": Kind.STR} | _SUMMARIZE,
    effects=Effect.HOST,
    since=2,
)
for _name in ("PyFunc", "PyFuncStateless"):
    Schema(_name, _DATA, _results, None, {"Tout": Kind.DTYPES, "func": Kind.PYTHON}, Effect.HOST)
