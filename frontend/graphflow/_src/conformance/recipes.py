"""Graphs made from recipes. Every list of steps is a recipe, so one shrinks by losing any step.

Values stay of moderate size, and inputs are multiples of a quarter, so that ties are common.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

import graphflow as tf
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import Array, DType

_T = TypeVar("_T")
Sizes = Sequence[int]
_SIZES = (1, 1, 2, 2, 3, 3, 4, 5, 8, 19)
_LARGEST = 3000


class Recipe(NamedTuple):
    dtype: DType
    # The name of a move, and the seed of its choices.
    steps: tuple[tuple[str, int], ...]


def quarters(shape: Sizes, dtype: DType, seed: int) -> Array:
    return np.asarray(np.random.default_rng(seed).integers(-8, 9, shape) / 4, dtype.numpy)


def static_sizes(x: Operand) -> list[int]:
    return [int(size) for size in x.shape]


class Draft:
    """What a recipe has added to the default graph."""

    def __init__(self, recipe: Recipe) -> None:
        self.dtype = recipe.dtype
        self.inputs: list[Tensor] = []
        self.variables: dict[Variable, Array] = {}  # with their first values
        self.targets: list[Operation] = []
        self.pool: list[Tensor] = []
        self.used: set[Operand] = set()
        for move, seed in recipe.steps:
            self.random = random.Random(seed)
            self.play(move)
        self.outputs = [x for x in self.pool if x not in self.used]

    def play(self, move: str, x: Operand | None = None) -> Tensor:
        y = tf.convert_to_tensor(MOVES[move](self, self.operand() if x is None else x))
        self.pool.append(y)
        return y

    def one_of(self, *choices: _T) -> _T:
        return self.random.choice(choices)

    def function(self, *choices: Callable[..., Tensor]) -> Callable[..., Tensor]:
        """`one_of` for functions whose signatures differ."""
        return self.random.choice(choices)

    def seed(self) -> int:
        return self.random.getrandbits(30) + 1

    def shape(self, rank: int) -> list[int]:
        return self.random.choices(_SIZES, k=rank)

    def indices(self, count: int, limit: int) -> Tensor:
        """With repeats, and often different in each run."""
        fixed = np.array(self.random.choices(range(limit), k=count), self.one_of("int32", "int64"))
        if self.one_of(True, False):
            return tf.constant(fixed)
        return (tf.cast(self.source([count], "input") * 4, fixed.dtype) + fixed) % limit

    def source(self, shape: Sizes, kind: str | None = None) -> Operand:
        kind = kind or self.one_of("input", "input", "variable", "variable", "constant")
        value = quarters(shape, self.dtype, self.seed())
        if kind == "constant":
            return tf.constant(value)
        if kind == "variable":
            return self.variable(value)
        with tf.control_dependencies(None):  # outside any branch or loop
            self.inputs.append(tf.placeholder(self.dtype, shape))
        return self.inputs[-1]

    def variable(self, value: Array) -> Variable:
        with tf.control_dependencies(None):
            variable = tf.Variable(value)
        self.variables[variable] = value
        return variable

    def operand(
        self, fits: Callable[[list[int]], bool] | None = None, shape: Sizes | None = None
    ) -> Operand:
        """Mostly a recent tensor whose shape `fits`, and otherwise a new one of `shape`."""
        known = [*self.variables, *self.inputs, *self.pool]
        fits = fits or (lambda sizes: math.prod(sizes) <= _LARGEST)
        fitting = [x for x in known if fits(static_sizes(x))]
        back = int(self.random.expovariate(0.5))
        if back >= len(fitting):
            return self.source(
                self.shape(self.one_of(0, 1, 2, 2, 2, 3)) if shape is None else shape
            )
        self.used.add(fitting[~back])
        return fitting[~back]

    def shaped(self, shape: Sizes) -> Operand:
        x = self.operand(lambda sizes: math.prod(sizes) == math.prod(shape), shape)
        return x if static_sizes(x) == list(shape) else tf.reshape(x, shape)

    def beside(self, x: Operand) -> Operand:
        """A tensor or number that broadcasts to the shape of `x`."""
        if self.random.random() < 0.2:
            return tf.constant(self.one_of(0, 1, -1, 2, 0.5), self.dtype)
        sizes = static_sizes(x)[self.one_of(0, 0, 0, 1, 3) :]
        return self.shaped([self.one_of(size, size, size, 1) for size in sizes])

    def with_axis(self, x: Operand) -> tuple[Operand, int]:
        x = x if len(x.shape) else tf.reshape(x, [1])
        return x, self.random.randrange(len(x.shape))

    def variable_like(self, x: Operand) -> Variable:
        fitting = [v for v in self.variables if static_sizes(v) == static_sizes(x)]
        if fitting:
            return self.random.choice(fitting)
        return self.variable(quarters(static_sizes(x), self.dtype, self.seed()))

    def block(self, x: Operand, moves: Sequence[str]) -> Tensor:
        """The inside of a branch or a loop. Its result has the shape of `x`."""
        outer, targets = list(self.pool), len(self.targets)
        for _ in range(self.one_of(1, 2, 3)):
            x = self.play(self.one_of(*moves), x)
        with tf.control_dependencies(self.targets[targets:]):
            x = tf.sin(x)
        self.pool, self.targets = outer, self.targets[:targets]
        return x


# Adds ops that use a tensor to a draft, and gives their result.
Move: TypeAlias = Callable[[Draft, Operand], Operand]
MOVES: dict[str, Move] = {}


def _move(function: Move) -> Move:
    MOVES[function.__name__.strip("_")] = function
    return function


# Arithmetic


@_move
def _unary(d: Draft, x: Operand) -> Operand:
    return d.function(
        *(tf.negative, tf.negative, tf.abs, tf.square, tf.tanh, tf.sigmoid, tf.cos, tf.identity),
        *(tf.nn.relu, tf.nn.elu, tf.nn.softplus, tf.floor, tf.round, tf.sign, tf.stop_gradient),
        lambda x: tf.exp(-tf.abs(x)),
        lambda x: tf.log(x * x + 1),
        lambda x: tf.rsqrt(x * x + 1),
        lambda x: tf.clip_by_value(x, -1, 0.5),
    )(x)


@_move
def _binary(d: Draft, x: Operand) -> Operand:
    return d.function(
        *(tf.add, tf.subtract, tf.multiply) * 2,
        *(tf.maximum, tf.minimum, tf.squared_difference),
        lambda x, y: x / (tf.abs(y) + 1),
    )(*d.random.sample([x, d.beside(x)], 2))


@_move
def _select(d: Draft, x: Operand) -> Operand:
    compare = d.function(tf.less, tf.greater_equal, tf.equal, tf.not_equal)
    return tf.where(compare(x, d.beside(x)), x, d.shaped(static_sizes(x)))


@_move
def _integers(d: Draft, x: Operand) -> Operand:
    dtype = d.one_of(tf.int8, tf.int32, tf.int64)
    a, b = (tf.cast(tf.clip_by_value(y * 4, -99, 99), dtype) for y in (x, d.beside(x)))
    combine = d.function(tf.multiply, tf.subtract, tf.floordiv, tf.floormod, tf.bitwise.bitwise_xor)
    return tf.cast(combine(a, tf.abs(b) + 1) % 7, d.dtype)


@_move
def _noise(d: Draft, x: Operand) -> Operand:
    return x * tf.random_uniform(static_sizes(x), dtype=d.dtype, seed=d.seed())


@_move
def _along(d: Draft, x: Operand) -> Operand:
    x, axis = d.with_axis(x)
    return d.function(tf.cumsum, tf.nn.softmax, tf.nn.log_softmax)(x, axis=axis)


@_move
def _reduce(d: Draft, x: Operand) -> Operand:
    axes = [axis for axis in range(len(x.shape)) if d.one_of(True, False)]
    reduce = d.function(tf.reduce_sum, tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min)
    return reduce(x, axes or None, d.one_of(True, False))


@_move
def _position(d: Draft, x: Operand) -> Operand:
    return tf.cast(d.function(tf.argmax, tf.argmin)(*d.with_axis(x)), d.dtype)


@_move
def _matmul(d: Draft, x: Operand) -> Operand:
    x = x if len(x.shape) == 2 else tf.reshape(x, [(static_sizes(x) or [1])[0], -1])
    first, second = d.one_of(True, False), d.one_of(True, False)
    sizes = [static_sizes(x)[not first], *d.shape(1)]
    return tf.matmul(x, d.shaped(sizes[:: -1 if second else 1]), first, second) / 4


@_move
def _window(d: Draft, x: Operand) -> Operand:
    image = tf.reshape(x, [1, *[*static_sizes(x), 1, 1][:2], -1])
    window, strides = ([1, d.one_of(1, 2, 3), d.one_of(1, 2), 1] for _ in range(2))
    pools: list[Callable[..., Tensor] | None] = [tf.nn.max_pool, tf.nn.avg_pool, None]
    if pool := d.one_of(*pools):
        return pool(image, window, strides, "SAME")
    kernel = d.shaped([*window[1:3], static_sizes(image)[3], 2])
    return tf.nn.conv2d(image, kernel, strides, "SAME") / 4


# Layout


@_move
def _view(d: Draft, x: Operand) -> Operand:
    x, axis = d.with_axis(x)
    order = d.random.sample(range(len(x.shape)), len(x.shape))
    start = d.random.randrange(static_sizes(x)[axis])
    parts: list[int | slice] = [start, slice(start, None, d.one_of(1, 2, -1)), slice(start + 1)]
    part = d.one_of(*parts)
    return d.function(
        lambda: tf.transpose(x, order),
        lambda: tf.reshape(x, d.one_of([-1], static_sizes(x)[::-1])),
        lambda: tf.reverse(x, [axis]),
        lambda: x[(*[slice(None)] * axis, part)],
    )()


@_move
def _grow(d: Draft, x: Operand) -> Operand:
    x, axis = d.with_axis(x)
    return d.function(
        lambda: tf.broadcast_to(x, [d.one_of(1, 2, 3), *static_sizes(x)]),
        lambda: tf.tile(x, [2 if other == axis else 1 for other in range(len(x.shape))]),
        lambda: tf.concat([x, d.shaped(static_sizes(x))], axis),
        lambda: tf.stack([d.shaped(static_sizes(x)), x], axis),
        lambda: tf.pad(x, [[d.one_of(0, 1), d.one_of(0, 0, 2)] for _ in static_sizes(x)]),
    )()


@_move
def _gather(d: Draft, x: Operand) -> Operand:
    x, axis = d.with_axis(x)
    return tf.gather(x, d.indices(d.one_of(1, 2, 4), static_sizes(x)[axis]), axis=axis)


@_move
def _segments(d: Draft, x: Operand) -> Operand:
    x, count = d.with_axis(x)[0], d.one_of(1, 2, 4)
    return tf.unsorted_segment_sum(x, d.indices(static_sizes(x)[0], count), count)


# State


def _after(d: Draft, update: Tensor, variable: Variable) -> Operand:
    """A copy of the update's result, a read that follows it, or a read that no edge orders."""
    d.targets.append(update.op)
    with tf.control_dependencies([update] if d.one_of(True, False) else []):
        return d.one_of(tf.identity(update), variable + 1, tf.identity(variable))


@_move
def _assign(d: Draft, x: Operand) -> Operand:
    variable, assign = d.variable_like(x), d.function(tf.assign, tf.assign_add, tf.assign_sub)
    copies = assign is tf.assign and d.one_of(True, False)
    return _after(d, assign(variable, x if copies else tf.sin(x)), variable)


@_move
def _shuffle(d: Draft, x: Operand) -> Operand:
    """A variable's new value is a view of its old one."""
    x, axis = d.with_axis(x)
    variable = d.variable_like(x)
    view = d.one_of(
        tf.reverse(variable, [axis]), tf.reshape(tf.transpose(variable), static_sizes(x))
    )
    return _after(d, tf.assign(variable, d.one_of(view, view + tf.sin(x))), variable)


@_move
def _scatter(d: Draft, x: Operand) -> Operand:
    variable, count = d.variable_like(d.with_axis(x)[0]), d.one_of(1, 2, 4)
    size, *row = static_sizes(variable)
    scatter = d.function(tf.scatter_add, tf.scatter_sub, tf.scatter_update, tf.scatter_max)
    table = d.one_of(variable, tf.reshape(tf.sin(x), static_sizes(variable)))
    gathers = d.one_of(True, False)
    rows = tf.gather(table, d.indices(count, size)) if gathers else d.shaped([count, *row])
    return _after(d, scatter(variable, d.indices(count, size), rows), variable)


# Control flow and gradients

_KEEP_SHAPE = ("unary", "binary", "binary", "select", "noise", "assign") * 3


@_move
def _cond(d: Draft, x: Operand) -> Operand:
    def branch() -> Tensor:
        return d.block(x, _KEEP_SHAPE)

    chosen: Tensor = tf.cond(d.source([], "input") > 0, branch, d.function(branch, lambda: x + 1))
    return chosen


@_move
def _loop(d: Draft, x: Operand) -> Operand:
    counts: list[int | Tensor] = [3, d.indices(1, 4)[0]]
    count = d.one_of(*counts)
    _, final = tf.while_loop(
        lambda i, _: i < tf.cast(count, tf.int32),
        lambda i, y: (i + 1, d.block(y, (*_KEEP_SHAPE, "cond"))),
        [0, tf.identity(x)],
    )
    return tf.convert_to_tensor(final)


@_move
def _scan(d: Draft, x: Operand) -> Operand:
    rows = d.with_axis(x)[0][:4]
    totals: Tensor = tf.scan(lambda total, row: d.block(total + row, _KEEP_SHAPE), rows)
    return totals


@_move
def _gradient(d: Draft, x: Operand) -> Operand:
    wrt = d.one_of(x, *d.inputs, *d.variables, *d.pool)
    (found,) = tf.gradients(tf.sin(x), [wrt])
    return x + 1 if found is None else tf.ensure_shape(tf.convert_to_tensor(found), wrt.shape)


@_move
def _train(d: Draft, x: Operand) -> Operand:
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
