"""Random tensors that follow from a seed of two integers alone. The numbers are TensorFlow's."""

from __future__ import annotations

from graphflow._src.core.build import apply
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops.elementwise import add
from graphflow._src.ops.random import bounds, scaled
from graphflow_format.ir.dtypes import float32, int64


def stateless_uniform(
    shape: TensorLike,
    seed: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike | None = None,
    dtype: DTypeLike = float32,
    name: str | None = None,
) -> Tensor:
    """`random.uniform`, with the same draws whenever the seed is the same."""
    with name_scope(name, "stateless_random_uniform", [shape, seed, minval, maxval]) as scope:
        low, high = bounds(minval, maxval, dtype)
        if low.dtype.is_integer:
            return apply("StatelessRandomUniformInt", shape, seed, low, high, name=scope)
        unit = apply("StatelessRandomUniform", shape, seed, dtype=dtype)
        return add(unit * (high - low), low, scope)


def stateless_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = float32,
    name: str | None = None,
) -> Tensor:
    """`random.normal`, with the same draws whenever the seed is the same."""
    with name_scope(name, "stateless_random_normal", [shape, seed, mean, stddev]) as scope:
        return scaled("StatelessRandomNormal", [shape, seed], mean, stddev, dtype, scope)


def stateless_truncated_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = float32,
    name: str | None = None,
) -> Tensor:
    """`random.truncated_normal`, with the same draws whenever the seed is the same."""
    with name_scope(name, "stateless_truncated_normal", [shape, seed, mean, stddev]) as scope:
        return scaled("StatelessTruncatedNormal", [shape, seed], mean, stddev, dtype, scope)


def stateless_multinomial(
    logits: TensorLike,
    num_samples: TensorLike,
    seed: TensorLike,
    output_dtype: DTypeLike = int64,
    name: str | None = None,
) -> Tensor:
    """`random.multinomial`, with the same draws whenever the seed is the same."""
    with name_scope(name, "stateless_multinomial", [logits, seed]):
        return apply("StatelessMultinomial", logits, num_samples, seed, output_dtype=output_dtype)


def stateless_categorical(
    logits: TensorLike,
    num_samples: TensorLike,
    seed: TensorLike,
    dtype: DTypeLike = int64,
    name: str | None = None,
) -> Tensor:
    """`random.categorical`, with the same draws whenever the seed is the same."""
    return stateless_multinomial(logits, num_samples, seed, dtype, name or "stateless_categorical")
