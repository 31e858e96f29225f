"""Candidate samplers: they draw classes, and say how often each was expected."""

from __future__ import annotations

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import INDICES, Array, float32, int64
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.random import SEEDS
from graphflow_format.ops.schema import Effect, Kind, Schema, own


def _candidates(
    true_classes: TensorType,
    num_true: int,
    num_sampled: int,
    range_max: int,
    weights: Array | None = None,
    **others: object,
) -> list[TensorType]:
    if min(num_true, num_sampled, range_max) < 1:
        raise ValueError("num_true, num_sampled and range_max must be positive")
    if weights is not None and not (
        weights.shape == (range_max,) and weights.min() >= 0 and 0 < weights.max() < float32.max
    ):
        raise ValueError(f"There must be {range_max} finite weights >= 0, not all of them 0")
    return [
        TensorType(int64, (num_sampled,)),
        TensorType(float32, shapes.merge(true_classes.shape, (None, num_true))),
        TensorType(float32, (num_sampled,)),
    ]


_ATTRS = SEEDS | dict.fromkeys(["num_true", "num_sampled", "range_max"], Kind.INT)

for _kind in ("Uniform", "LogUniform", "LearnedUnigram", "FixedUnigram"):
    Schema(
        f"{_kind}CandidateSampler",
        {"true_classes": own(INDICES, 2)},
        _candidates,
        None,
        _ATTRS | {"unique": Kind.BOOL} | ({"weights": Kind.TENSOR} if "Fixed" in _kind else {}),
        Effect.RANDOM | Effect.HOST,
    )
