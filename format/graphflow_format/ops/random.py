"""Random ops, which turn Philox words into numbers as TensorFlow does.

`seed` and `seed2` are both 0 for an op without a seed. Each session then picks its own stream.
A stateless op has no stream to move on: its numbers follow from its input `seed` alone.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

from graphflow_format.ir import philox, shapes
from graphflow_format.ir import primitives as p
from graphflow_format.ir.dtypes import (
    ANY,
    FLOATS,
    INDICES,
    DType,
    bfloat16,
    float16,
    float32,
    float64,
    int32,
    int64,
)
from graphflow_format.ir.philox import BLOCKS_PER_ELEMENT
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ir.terms import Sizes, Term
from graphflow_format.ops.checks import forbid
from graphflow_format.ops.indexing import take_along_last
from graphflow_format.ops.schema import (
    Effect,
    Input,
    Kind,
    KnownType,
    Schema,
    like_first,
    own,
    require_dtype,
    same,
    static,
)

_FRACTION_BITS = {bfloat16: 7, float16: 10, float32: 23}
# More draws for each row than this find their classes by bisection.
_MOST_COMPARED_DRAWS = 8
_SCRAMBLING_KEY = 0x02461E29_3EC8F720


@dataclass
class Stream:
    """An op's place in its random sequence. Drawing moves `state` on."""

    state: Term
    key: int

    def draw(self, words: int, elements: int) -> Term:
        blocks = p.philox(self.state, key=self.key, blocks=-(-words // 4))
        self.state += self.state.constant([elements * BLOCKS_PER_ELEMENT, 0])
        return blocks.reshape(blocks.size).narrow(0, 0, words)


def from_seed(seed: Term) -> tuple[Term, Term]:
    """The key and the stream of a stateless op: the halves of one block, counted by its seed."""
    low, high = _pairs(philox.expand(seed.astype(int64), _SCRAMBLING_KEY, 1).reshape(4))
    both = p.bit_or(low, p.shift_left(high, 32))
    return both.narrow(0, 0, 1), both * both.constant([0, 1])


@dataclass
class _StatelessStream:
    seed: Term

    def draw(self, words: int, elements: int) -> Term:
        key, stream = from_seed(self.seed)
        blocks = philox.with_computed_key(stream, key, -(-words // 4))
        return blocks.reshape(blocks.size).narrow(0, 0, words)


_Words = Stream | _StatelessStream


def _pairs(x: Term) -> tuple[Term, Term]:
    return x.narrow(0, 0, x.size, 2), x.narrow(0, 1, x.size, 2)


def _words_each(dtype: DType) -> int:
    return 2 if dtype.size == 8 else 1


def unit_floats(words: Term, dtype: DType) -> Term:
    """Numbers in [0, 1), whose fraction bits are the low bits of the words."""
    if dtype is float64:
        high, low = _pairs(words)
        return p.bit_or(p.shift_left(p.bit_and(high, 2**20 - 1), 32), low).astype(dtype) * 2.0**-52
    # Few CPUs convert vectors of int64.
    bits = _FRACTION_BITS[dtype]
    return p.bit_and(words, 2**bits - 1).astype(int32).astype(dtype) * 2.0**-bits


def normal_floats(words: Term, dtype: DType) -> Term:
    """Standard normal numbers, two from each pair of uniform ones (Box and Muller)."""
    first, second = _pairs(unit_floats(words, float64 if dtype is float64 else float32))
    radius = p.sqrt(-2 * p.log(p.maximum(first, 1e-7)))
    angle = second * (2 * math.pi)
    columns = ((wave(angle) * radius).reshape(radius.size, 1) for wave in (p.sin, p.cos))
    return p.concat(*columns, axis=1).reshape(2 * radius.size).astype(dtype)


def _floats(shape: Shape, dtype: DType, **seeds: int) -> TensorType:
    return TensorType(require_dtype(dtype, FLOATS), shapes.checked(shape))


def _uniform(result: KnownType, stream: _Words, shape: Sizes, dtype: DType, **seeds: int) -> Term:
    count = math.prod(shape)
    return unit_floats(stream.draw(count * _words_each(dtype), count), dtype).reshape(*shape)


def _normal(result: KnownType, stream: _Words, shape: Sizes, dtype: DType, **seeds: int) -> Term:
    count = math.prod(shape)
    words = stream.draw((count + count % 2) * _words_each(dtype), count)
    return normal_floats(words, dtype).narrow(0, 0, count).reshape(*shape)


def _unsigned_mod(bits: Term, span: Term) -> Term:
    """The remainder of two int64 that stand for uint64."""

    def at_least(a: Term, b: Term) -> Term:
        return p.bit_xor(a, int64.min) >= p.bit_xor(b, int64.min)

    half = p.bit_and(p.shift_right(bits, 1), int64.max)
    doubled = p.floor_mod(half, span) * 2 + p.bit_and(bits, 1)
    rest = p.select(span < 0, bits, doubled)
    return p.select(at_least(rest, span), rest - span, rest)


def _bounded(shape: Shape, low: TensorType, high: TensorType, **seeds: int) -> TensorType:
    return TensorType(low.dtype, shapes.checked(shape))


def _integers(
    result: KnownType, stream: _Words, shape: Sizes, low: Term, high: Term, **_: int
) -> Term:
    count = math.prod(shape)
    if count:
        forbid(low >= high, "Random integers need minval < maxval")
    words = stream.draw(count * _words_each(low.dtype), count)
    span = high.astype(int64) - low.astype(int64)
    if low.dtype is int64:
        first, second = _pairs(words)
        offsets = _unsigned_mod(p.bit_or(first, p.shift_left(second, 32)), span)
    else:
        offsets = p.floor_mod(words, span)
    return (low + offsets.astype(low.dtype)).reshape(*shape)


def _multinomial(
    logits: TensorType, count: int | None, output_dtype: DType, **seeds: int
) -> TensorType:
    shape = shapes.checked((shapes.with_rank(logits.shape, 2)[0], count))
    return TensorType(require_dtype(output_dtype, INDICES), shape)


def _count_at_most(totals: Term, targets: Term) -> Term:
    """For each target, how many of its row's totals, which ascend, are no larger."""
    (rows, classes), count = totals.shape, targets.shape[1]
    if count <= _MOST_COMPARED_DRAWS:
        below = totals.reshape(rows, 1, classes) <= targets.reshape(rows, count, 1)
        return p.reduce_sum(below.astype(int32), axes=(2,))
    found = targets.constant(0, int32).broadcast(targets.shape)
    for bit in reversed(range(classes.bit_length())):
        tried = p.minimum(found + 2**bit, classes)
        found = p.select(take_along_last(totals, tried - 1) <= targets, tried, found)
    return found


def _categories(
    result: KnownType, stream: _Words, logits: Term, count: int, output_dtype: DType, **seeds: int
) -> Term:
    """A class whose logit is not finite is never drawn."""
    rows, classes = logits.shape
    if not rows * count:
        return logits.constant(0, output_dtype).broadcast(result.shape)
    if not classes:
        raise ValueError("There are no classes to sample from")
    words = stream.draw(2 * rows * count, rows * -(-count // 4) * 8)
    usable = p.select(p.abs(logits) < math.inf, logits, -math.inf)
    peaks = p.maximum(p.keeping(p.reduce_max, usable, (1,)), logits.dtype.min)
    totals = p.cumsum(p.exp(usable.astype(float64) - peaks.astype(float64)), axis=1)
    points = unit_floats(words, float64).reshape(rows, count)
    targets = points * totals.narrow(1, classes - 1, classes)
    return _count_at_most(totals, targets).astype(output_dtype)


SEEDS = {"seed": Kind.INT, "seed2": Kind.INT}
_SHAPE = {"shape": static(1)}
_TYPED = SEEDS | {"dtype": Kind.DTYPE}

Schema("RandomUniform", _SHAPE, _floats, _uniform, _TYPED, Effect.RANDOM)
Schema("RandomStandardNormal", _SHAPE, _floats, _normal, _TYPED, Effect.RANDOM)
_BOUNDS = {"min": same(INDICES, 0), "max": same(INDICES, 0)}
_LOGITS = {"logits": same(FLOATS, 2), "num_samples": static(0)}
_OUTPUT_DTYPE = {"output_dtype": Kind.DTYPE}
Schema("RandomUniformInt", _SHAPE | _BOUNDS, _bounded, _integers, SEEDS, Effect.RANDOM)
Schema("Multinomial", _LOGITS, _multinomial, _categories, SEEDS | _OUTPUT_DTYPE, Effect.RANDOM)

# These reject samples or work through them in turn, which suits the host.
_ON_HOST = Effect.RANDOM | Effect.HOST
Schema("TruncatedNormal", _SHAPE, _floats, None, _TYPED, _ON_HOST)
Schema("RandomShuffle", {"value": same(ANY)}, like_first, None, SEEDS, _ON_HOST)


def _stateless(
    name: str,
    inputs: dict[str, Input],
    rule: Callable[..., TensorType],
    expansion: Callable[..., Term] | None,
    **attrs: Kind,
) -> None:
    """The counterpart of an op above, with `seed` among its inputs."""
    at = list(inputs).index("seed")

    def typed(*given: TensorType, **options: DType) -> TensorType:
        shapes.merge(given[at].shape, (2,))
        return rule(*given[:at], *given[at + 1 :], **options)

    def expanded(
        draw: Callable[..., Term], result: KnownType, *given: Term, **options: DType
    ) -> Term:
        if 0 in result.shape:
            return given[at].constant(0, result.dtype).broadcast(result.shape)
        return draw(result, _StatelessStream(given[at]), *given[:at], *given[at + 1 :], **options)

    if expansion is None:
        Schema(name, inputs, typed, None, attrs, Effect.HOST, since=2)
    else:
        Schema(name, inputs, typed, functools.partial(expanded, expansion), attrs, since=2)


_SEED = {"seed": own(INDICES, 1)}
_stateless("StatelessRandomUniform", _SHAPE | _SEED, _floats, _uniform, dtype=Kind.DTYPE)
_stateless("StatelessRandomNormal", _SHAPE | _SEED, _floats, _normal, dtype=Kind.DTYPE)
_stateless("StatelessTruncatedNormal", _SHAPE | _SEED, _floats, None, dtype=Kind.DTYPE)
_stateless("StatelessRandomUniformInt", _SHAPE | _SEED | _BOUNDS, _bounded, _integers)
_stateless("StatelessMultinomial", _LOGITS | _SEED, _multinomial, _categories, **_OUTPUT_DTYPE)
