"""Graphs made from recipes. Every list of steps is a recipe, so one shrinks by losing any step.

Values stay of moderate size, and inputs are multiples of a quarter, so that ties are common.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import graphflow as tf
from graphflow_format.ir.dtypes import Array, DType

Sizes = Sequence[int]
_SIZES = (1, 1, 2, 2, 3, 3, 4, 5, 8, 19)
_LARGEST = 3000


class Recipe(NamedTuple):
    dtype: DType
    # The name of a move, and the seed of its choices.
    steps: tuple[tuple[str, int], ...]


def quarters(shape: Sizes, dtype: DType, seed: int) -> Array:
    return np.asarray(np.random.default_rng(seed).integers(-8, 9, shape) / 4, dtype.numpy)


def _sizes(x: Any) -> list[int]:
    return list(x.shape.as_list())


class Draft:
    """What a recipe has added to the default graph."""

    def __init__(self, recipe: Recipe) -> None:
        self.dtype = recipe.dtype
        self.inputs: list[Any] = []
        self.variables: dict[Any, Array] = {}  # with their first values
        self.targets: list[Any] = []
        self.pool: list[Any] = []
        self.used: set[Any] = set()
        for move, seed in recipe.steps:
            self.random = random.Random(seed)
            self.play(move)
        self.outputs = [x for x in self.pool if x not in self.used]

    def play(self, move: str, x: Any = None) -> Any:
        y = tf.convert_to_tensor(MOVES[move](self, self.operand() if x is None else x))
        self.pool.append(y)
        return y

    def one_of(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def seed(self) -> int:
        return self.random.getrandbits(30) + 1

    def shape(self, rank: int) -> list[int]:
        return self.random.choices(_SIZES, k=rank)

    def indices(self, count: int, limit: int) -> Any:
        """With repeats, and often different in each run."""
        fixed = np.array(self.random.choices(range(limit), k=count), self.one_of("int32", "int64"))
        if self.one_of(True, False):
            return tf.constant(fixed)
        return (tf.cast(self.source([count], "input") * 4, fixed.dtype) + fixed) % limit

    def source(self, shape: Sizes, kind: str | None = None) -> Any:
        kind = kind or self.one_of("input", "input", "variable", "variable", "constant")
        value = quarters(shape, self.dtype, self.seed())
        if kind == "constant":
            return tf.constant(value)
        with tf.control_dependencies(None):  # outside any branch or loop
            if kind == "input":
                self.inputs.append(tf.placeholder(self.dtype, shape))
                return self.inputs[-1]
            variable = tf.Variable(value)
        self.variables[variable] = value
        return variable

    def operand(self, fits: Callable[[list[int]], bool] | None = None, shape: Any = None) -> Any:
        """Mostly a recent tensor whose shape `fits`, and otherwise a new one of `shape`."""
        known = [*self.variables, *self.inputs, *self.pool]
        fitting = [x for x in known if (fits or (lambda s: math.prod(s) <= _LARGEST))(_sizes(x))]
        back = int(self.random.expovariate(0.5))
        if back >= len(fitting):
            return self.source(
                self.shape(self.one_of(0, 1, 2, 2, 2, 3)) if shape is None else shape
            )
        self.used.add(fitting[~back])
        return fitting[~back]

    def shaped(self, shape: Sizes) -> Any:
        x = self.operand(lambda sizes: math.prod(sizes) == math.prod(shape), shape)
        return x if _sizes(x) == list(shape) else tf.reshape(x, shape)

    def beside(self, x: Any) -> Any:
        """A tensor or number that broadcasts to the shape of `x`."""
        if self.random.random() < 0.2:
            return tf.constant(self.one_of(0, 1, -1, 2, 0.5), self.dtype)
        sizes = _sizes(x)[self.one_of(0, 0, 0, 1, 3) :]
        return self.shaped([self.one_of(size, size, size, 1) for size in sizes])

    def with_axis(self, x: Any) -> tuple[Any, int]:
        x = x if x.shape.ndims else tf.reshape(x, [1])
        return x, self.random.randrange(x.shape.ndims)

    def variable_like(self, x: Any) -> Any:
        fitting = [v for v in self.variables if _sizes(v) == _sizes(x)]
        return self.random.choice(fitting) if fitting else self.source(_sizes(x), "variable")

    def block(self, x: Any, moves: Sequence[str]) -> Any:
        """The inside of a branch or a loop. Its result has the shape of `x`."""
        outer, targets = list(self.pool), len(self.targets)
        for _ in range(self.one_of(1, 2, 3)):
            x = self.play(self.one_of(*moves), x)
        with tf.control_dependencies(self.targets[targets:]):
            x = tf.sin(x)
        self.pool, self.targets = outer, self.targets[:targets]
        return x


MOVES: dict[str, Callable[[Draft, Any], Any]] = {}


def _move(function: Callable[[Draft, Any], Any]) -> Callable[[Draft, Any], Any]:
    MOVES[function.__name__.strip("_")] = function
    return function


# Arithmetic


@_move
def _unary(d: Draft, x: Any) -> Any:
    return d.one_of(
        *(tf.negative, tf.negative, tf.abs, tf.square, tf.tanh, tf.sigmoid, tf.cos, tf.identity),
        *(tf.nn.relu, tf.nn.elu, tf.nn.softplus, tf.floor, tf.round, tf.sign, tf.stop_gradient),
        lambda x: tf.exp(-tf.abs(x)),
        lambda x: tf.log(x * x + 1),
        lambda x: tf.rsqrt(x * x + 1),
        lambda x: tf.clip_by_value(x, -1, 0.5),
    )(x)


@_move
def _binary(d: Draft, x: Any) -> Any:
    return d.one_of(
        *(tf.add, tf.subtract, tf.multiply) * 2,
        *(tf.maximum, tf.minimum, tf.squared_difference),
        lambda x, y: x / (tf.abs(y) + 1),
    )(*d.random.sample([x, d.beside(x)], 2))


@_move
def _select(d: Draft, x: Any) -> Any:
    compare = d.one_of(tf.less, tf.greater_equal, tf.equal, tf.not_equal)
    return tf.where(compare(x, d.beside(x)), x, d.shaped(_sizes(x)))


@_move
def _integers(d: Draft, x: Any) -> Any:
    dtype = d.one_of(tf.int8, tf.int32, tf.int64)
    a, b = (tf.cast(tf.clip_by_value(y * 4, -99, 99), dtype) for y in (x, d.beside(x)))
    combine = d.one_of(tf.multiply, tf.subtract, tf.floordiv, tf.floormod, tf.bitwise.bitwise_xor)
    return tf.cast(combine(a, tf.abs(b) + 1) % 7, d.dtype)


@_move
def _noise(d: Draft, x: Any) -> Any:
    return x * tf.random_uniform(_sizes(x), dtype=d.dtype, seed=d.seed())


@_move
def _along(d: Draft, x: Any) -> Any:
    x, axis = d.with_axis(x)
    return d.one_of(tf.cumsum, tf.nn.softmax, tf.nn.log_softmax)(x, axis=axis)


@_move
def _reduce(d: Draft, x: Any) -> Any:
    axes = [axis for axis in range(x.shape.ndims) if d.one_of(True, False)]
    reduce = d.one_of(tf.reduce_sum, tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min)
    return reduce(x, axes or None, d.one_of(True, False))


@_move
def _position(d: Draft, x: Any) -> Any:
    return tf.cast(d.one_of(tf.argmax, tf.argmin)(*d.with_axis(x)), d.dtype)


@_move
def _matmul(d: Draft, x: Any) -> Any:
    x = x if x.shape.ndims == 2 else tf.reshape(x, [(_sizes(x) or [1])[0], -1])
    first, second = d.one_of(True, False), d.one_of(True, False)
    sizes = [_sizes(x)[not first], *d.shape(1)]
    return tf.matmul(x, d.shaped(sizes[:: -1 if second else 1]), first, second) / 4


@_move
def _window(d: Draft, x: Any) -> Any:
    image = tf.reshape(x, [1, *[*_sizes(x), 1, 1][:2], -1])
    window, strides = ([1, d.one_of(1, 2, 3), d.one_of(1, 2), 1] for _ in range(2))
    if pool := d.one_of(tf.nn.max_pool, tf.nn.avg_pool, None):
        return pool(image, window, strides, "SAME")
    return tf.nn.conv2d(image, d.shaped([*window[1:3], _sizes(image)[3], 2]), strides, "SAME") / 4


# Layout


@_move
def _view(d: Draft, x: Any) -> Any:
    x, axis = d.with_axis(x)
    order = d.random.sample(range(x.shape.ndims), x.shape.ndims)
    start = d.random.randrange(_sizes(x)[axis])
    part = d.one_of(start, slice(start, None, d.one_of(1, 2, -1)), slice(start + 1))
    return d.one_of(
        lambda: tf.transpose(x, order),
        lambda: tf.reshape(x, d.one_of([-1], _sizes(x)[::-1])),
        lambda: tf.reverse(x, [axis]),
        lambda: x[(*[slice(None)] * axis, part)],
    )()


@_move
def _grow(d: Draft, x: Any) -> Any:
    x, axis = d.with_axis(x)
    return d.one_of(
        lambda: tf.broadcast_to(x, [d.one_of(1, 2, 3), *_sizes(x)]),
        lambda: tf.tile(x, [1 + (other == axis) for other in range(x.shape.ndims)]),
        lambda: tf.concat([x, d.shaped(_sizes(x))], axis),
        lambda: tf.stack([d.shaped(_sizes(x)), x], axis),
        lambda: tf.pad(x, [[d.one_of(0, 1), d.one_of(0, 0, 2)] for _ in _sizes(x)]),
    )()


@_move
def _gather(d: Draft, x: Any) -> Any:
    x, axis = d.with_axis(x)
    return tf.gather(x, d.indices(d.one_of(1, 2, 4), _sizes(x)[axis]), axis=axis)


@_move
def _segments(d: Draft, x: Any) -> Any:
    x, count = d.with_axis(x)[0], d.one_of(1, 2, 4)
    return tf.unsorted_segment_sum(x, d.indices(_sizes(x)[0], count), count)


# State


def _after(d: Draft, update: Any, variable: Any) -> Any:
    """A copy of the update's result, a read that follows it, or a read that no edge orders."""
    d.targets.append(update.op)
    with tf.control_dependencies(d.one_of([update], [])):
        return d.one_of(tf.identity(update), variable + 1, tf.identity(variable))


@_move
def _assign(d: Draft, x: Any) -> Any:
    variable, assign = d.variable_like(x), d.one_of(tf.assign, tf.assign_add, tf.assign_sub)
    copies = assign is tf.assign and d.one_of(True, False)
    return _after(d, assign(variable, x if copies else tf.sin(x)), variable)


@_move
def _shuffle(d: Draft, x: Any) -> Any:
    """A variable's new value is a view of its old one."""
    x, axis = d.with_axis(x)
    variable = d.variable_like(x)
    turned = d.one_of(tf.reverse(variable, [axis]), tf.reshape(tf.transpose(variable), _sizes(x)))
    return _after(d, tf.assign(variable, d.one_of(turned, turned + tf.sin(x))), variable)


@_move
def _scatter(d: Draft, x: Any) -> Any:
    variable, count = d.variable_like(d.with_axis(x)[0]), d.one_of(1, 2, 4)
    size, *row = _sizes(variable)
    scatter = d.one_of(tf.scatter_add, tf.scatter_sub, tf.scatter_update, tf.scatter_max)
    rows = d.one_of(variable, tf.reshape(tf.sin(x), _sizes(variable)))
    rows = tf.gather(rows, d.indices(count, size)) if d.one_of(True, False) else None
    rows = d.shaped([count, *row]) if rows is None else rows
    return _after(d, scatter(variable, d.indices(count, size), rows), variable)


# Control flow and gradients

_KEEP_SHAPE = ("unary", "binary", "binary", "select", "noise", "assign") * 3


@_move
def _cond(d: Draft, x: Any) -> Any:
    def branch() -> Any:
        return d.block(x, _KEEP_SHAPE)

    return tf.cond(d.source([], "input") > 0, branch, d.one_of(branch, lambda: x + 1))


@_move
def _loop(d: Draft, x: Any) -> Any:
    count = d.one_of(3, d.indices(1, 4)[0])
    return tf.while_loop(
        lambda i, _: i < tf.cast(count, tf.int32),
        lambda i, y: (i + 1, d.block(y, (*_KEEP_SHAPE, "cond"))),
        [0, tf.identity(x)],
    )[1]


@_move
def _scan(d: Draft, x: Any) -> Any:
    rows = d.with_axis(x)[0][:4]
    return tf.scan(lambda total, row: d.block(total + row, _KEEP_SHAPE), rows)


@_move
def _gradient(d: Draft, x: Any) -> Any:
    wrt = d.one_of(x, *d.inputs, *d.variables, *d.pool)
    (found,) = tf.gradients(tf.sin(x), [wrt])
    return x + 1 if found is None else tf.ensure_shape(tf.convert_to_tensor(found), wrt.shape)


@_move
def _train(d: Draft, x: Any) -> Any:
    loss = tf.reduce_mean(tf.sin(x * d.variable_like(x)))
    optimizer = tf.train.GradientDescentOptimizer(0.25)
    d.targets.append(optimizer.minimize(loss, var_list=list(d.variables)))
    return loss


# Each move, as often as it is to be drawn. Shrinking prefers the first.
MENU = [
    *("unary", "binary", "binary", "view", "reduce", "assign", "gradient") * 3,
    *[move for move in MOVES if move not in ("cond", "loop", "scan")] * 2,
    *("cond", "loop", "scan"),
]
