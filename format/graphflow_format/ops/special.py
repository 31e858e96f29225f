"""The incomplete gamma and beta functions, and samplers that reject: all iterate on the host."""

from __future__ import annotations

import functools

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import FLOATS, INDICES, DType, float32, float64
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ops.random import SEEDS
from graphflow_format.ops.schema import Effect, Kind, Schema, require_dtype, same, static


def _broadcast(*inputs: TensorType) -> TensorType:
    return TensorType(
        inputs[0].dtype, functools.reduce(shapes.broadcast, (x.shape for x in inputs))
    )


def _draws(shape: Shape, parameter: TensorType, dtype: DType, **seeds: int) -> TensorType:
    whole = shapes.checked(shapes.join(shape, parameter.shape))
    return TensorType(require_dtype(dtype, FLOATS | INDICES), whole)


# IgammaGradA is the derivative of Igamma by `a`.
for _name, _inputs in {
    "Igamma": "ax",
    "Igammac": "ax",
    "IgammaGradA": "ax",
    "Betainc": "abx",
}.items():
    _operands = dict.fromkeys(_inputs, same(frozenset({float32, float64})))
    Schema(_name, _operands, _broadcast, effects=Effect.HOST)

for _name, _parameter in {"RandomGamma": "alpha", "RandomPoissonV2": "rate"}.items():
    Schema(
        _name,
        {"shape": static(1), _parameter: same(FLOATS | INDICES)},
        _draws,
        attrs=SEEDS | {"dtype": Kind.DTYPE},
        effects=Effect.RANDOM | Effect.HOST,
    )
