"""Random tensors. With a seed they are TensorFlow's, number for number."""

from __future__ import annotations

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.naming import composite, named
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.elementwise import add, maximum
from graphflow._src.ops.indexing import take
from graphflow_format.ir.dtypes import as_dtype, float32, int32, int64
from graphflow_format.ir.program import Attrs

_SEED_MODULUS = 2**31 - 1
_DEFAULT_GRAPH_SEED = 87654321


def set_random_seed(seed: int | None) -> None:
    """Seed the default graph, so that the random ops built from now on repeat their numbers."""
    get_default_graph().seed = seed


def get_seed(op_seed: int | None) -> tuple[int, int] | tuple[None, None]:
    """The two seeds of a new op. With a graph seed alone, ops are numbered as they are built."""
    graph = get_default_graph()
    if op_seed is None:
        if graph.seed is None:
            return None, None
        op_seed, graph.next_op_seed = graph.next_op_seed, graph.next_op_seed + 1
    first = int(_DEFAULT_GRAPH_SEED if graph.seed is None else graph.seed) % _SEED_MODULUS
    second = int(op_seed) % _SEED_MODULUS
    # Two zeros mean no seed.
    return first, second if first or second else _SEED_MODULUS


def seed_attrs(op_seed: int | None) -> Attrs:
    """The two seeds as the attributes of a random op."""
    first, second = get_seed(op_seed)
    return {"seed": first or 0, "seed2": second or 0}


def bounds(minval: TensorLike, maxval: TensorLike | None, dtype: DTypeLike) -> list[Tensor]:
    if as_dtype(dtype).is_integer and maxval is None:
        raise ValueError("Random integers need a maxval")
    ends = {"min": minval, "max": 1 if maxval is None else maxval}
    return [convert_to_tensor(x, dtype, label) for label, x in ends.items()]


def uniform(
    shape: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike | None = None,
    dtype: DTypeLike = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws spread evenly over [minval, maxval). For floats, `maxval` is 1 by default."""
    with name_scope(name, "random_uniform", [shape, minval, maxval]) as scope:
        low, high = bounds(minval, maxval, dtype)
        if low.dtype.is_integer:
            return apply("RandomUniformInt", shape, low, high, name=scope, **seed_attrs(seed))
        unit = apply("RandomUniform", shape, dtype=dtype, **seed_attrs(seed))
        return add(unit * (high - low), low, scope)


def scaled(
    op_type: str,
    inputs: list[TensorLike],
    mean: TensorLike,
    stddev: TensorLike,
    dtype: DTypeLike,
    scope: str,
    **seeds: int,
) -> Tensor:
    """An op's standard draws, given a mean and a standard deviation."""
    centre = convert_to_tensor(mean, dtype, "mean")
    spread = convert_to_tensor(stddev, dtype, "stddev")
    return add(apply(op_type, *inputs, name=None, dtype=dtype, **seeds) * spread, centre, scope)


def normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws from a normal distribution."""
    with name_scope(name, "random_normal", [shape, mean, stddev]) as scope:
        seeds = seed_attrs(seed)
        return scaled("RandomStandardNormal", [shape], mean, stddev, dtype, scope, **seeds)


def truncated_normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws from a normal distribution, redrawn if over two standard deviations from the mean."""
    with name_scope(name, "truncated_normal", [shape, mean, stddev]) as scope:
        return scaled("TruncatedNormal", [shape], mean, stddev, dtype, scope, **seed_attrs(seed))


def shuffle(value: TensorLike, seed: int | None = None, name: str | None = None) -> Tensor:
    """The rows of `value` in a random order."""
    with name_scope(name, "RandomShuffle", [value]) as scope:
        return apply("RandomShuffle", value, name=scope, **seed_attrs(seed))


def multinomial(
    logits: TensorLike,
    num_samples: TensorLike,
    seed: int | None = None,
    name: str | None = None,
    output_dtype: DTypeLike | None = None,
) -> Tensor:
    """`num_samples` class indices for each row of unnormalised log probabilities."""
    with name_scope(name, "multinomial", [logits]):
        seeds = seed_attrs(seed)
        return apply(
            "Multinomial", logits, num_samples, output_dtype=output_dtype or int64, **seeds
        )


def categorical(
    logits: TensorLike,
    num_samples: TensorLike,
    dtype: DTypeLike | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`num_samples` class indices for each row of unnormalised log probabilities."""
    return multinomial(logits, num_samples, seed, name or "categorical", dtype)


def random_gamma(
    shape: TensorLike,
    alpha: TensorLike,
    beta: TensorLike | None = None,
    dtype: DTypeLike = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`shape` draws from the gamma distribution for each concentration `alpha` and rate `beta`."""
    with composite(name, "random_gamma", [shape, alpha, beta]):
        alpha = convert_to_tensor(alpha, dtype, "alpha")
        rate = convert_to_tensor(1 if beta is None else beta, dtype, "beta")
        each = alpha + arrays.zeros_like(rate)
        draws = apply("RandomGamma", shape, each, dtype=dtype, **seed_attrs(seed))
        return named(maximum(rate.dtype.finfo.tiny, draws / rate), "Maximum")


def random_poisson(
    lam: TensorLike,
    shape: TensorLike,
    dtype: DTypeLike = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`shape` draws from the Poisson distribution for each rate in `lam`."""
    with name_scope(name, "random_poisson", [lam, shape]):
        return apply("RandomPoissonV2", shape, lam, dtype=dtype, **seed_attrs(seed))


def random_crop(
    value: TensorLike, size: TensorLike, seed: int | None = None, name: str | None = None
) -> Tensor:
    """A block of `value` with the shape `size`, at a random offset."""
    with composite(name, "random_crop", [value, size]):
        x, sizes = convert_to_tensor(value, name="value"), convert_to_tensor(size, int32, "size")
        spare = arrays.shape(x) - sizes
        spare = checked(spare, spare >= 0, "The crop must be no larger than the tensor")
        starts = uniform(arrays.shape(spare), 0, int32.max, int32, seed) % (spare + 1)
        for axis, length in enumerate(arrays.unstack(sizes, x.type.rank)):
            if length.type.value is None or length.type.value != x.shape[axis].value:
                # A gather is planned once for all offsets, where a slice is planned for each.
                x = take(x, arrays.range(length) + starts[axis], axis)
        x = named(x)
        x.set_shape(sizes.type.value)
        return x
