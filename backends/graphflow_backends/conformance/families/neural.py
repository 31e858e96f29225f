"""Samples of matrix products, softmax and its losses."""

from __future__ import annotations

import functools

import numpy as np

from graphflow_backends.conformance.samples import Draw, sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, float32
from graphflow_format.ir.terms import Sizes


def _product(transpose_a: bool, transpose_b: bool, a: Array, b: Array) -> Array:
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


def _factors(
    transpose_a: bool, transpose_b: bool, left: Sizes, right: Sizes, d: Draw
) -> list[Array]:
    a, b = d(*left), d(*right)
    return [a.mT if transpose_a else a, b.mT if transpose_b else b]


_SHAPES: dict[str, list[tuple[Sizes, Sizes]]] = {
    "MatMul": [((2, 3), (3, 4)), ((3, 1), (1, 2)), ((2, 0), (0, 3))],
    "BatchMatMulV2": [((2, 1, 2, 3), (2, 3, 2)), ((2, 2, 3), (3, 2)), ((2, 3), (0, 3, 2))],
}
for _op, _pairs in _SHAPES.items():
    for _a, _b in ((False, False), (True, False), (False, True), (True, True)):
        _makers = [functools.partial(_factors, _a, _b, *pair) for pair in _pairs]
        sample(_op, functools.partial(_product, _a, _b), *_makers, transpose_a=_a, transpose_b=_b)
sample(
    "MatMul",
    np.matmul,
    lambda d: [d(40, 30) / 8, d(30, 50) / 8],
    dtypes=[float32],
    transpose_a=False,
    transpose_b=False,
)
sample(
    "MatMul",
    InvalidArgumentError,
    lambda d: [d(2, 3), d(2, 3)],
    transpose_a=False,
    transpose_b=False,
)


def _einsum(equation: str, *shapes: tuple[int, ...]) -> None:
    sample(
        "Einsum",
        functools.partial(np.einsum, equation),
        lambda d: [d(*x) for x in shapes],
        equation=equation,
    )


_einsum("bij,bjk->bki", (2, 2, 3), (2, 3, 2))
_einsum("ij,jk", (2, 3), (3, 2))
_einsum("ijk->j", (2, 3, 2))
_einsum("ii->i", (3, 3))
_einsum("i,j,jk->ik", (2,), (3,), (3, 2))
_einsum("...ij,...j->...i", (2, 1, 2, 3), (2, 3))
_einsum("i...,i...->...", (2, 3, 1), (2, 2))
_einsum("...i,ij->...j", (2, 2, 3), (3, 2))
_einsum("ab,->ba", (0, 2), ())

sample(
    "LeakyRelu",
    lambda x: np.where(x > 0, x, 0.25 * x),
    lambda d: [d(2, 4)],
    lambda d: [d()],
    alpha=0.25,
)
sample("ReluGrad", lambda g, x: g * (x > 0), lambda d: [d(2, 4), d(2, 4)], lambda d: [d(0), d(0)])
sample("Relu6Grad", lambda g, x: g * ((x > 0) & (x < 6)), lambda d: [d(8), d(8, high=9)])
sample(
    "LeakyReluGrad", lambda g, x: np.where(x > 0, g, 0.25 * g), lambda d: [d(6), d(6)], alpha=0.25
)
sample(
    "BiasAdd", np.add, lambda d: [d(2, 2, 3), d(3)], lambda d: [d(0, 2), d(2)], data_format="NHWC"
)
sample("BiasAdd", lambda x, b: x + b[:, None], lambda d: [d(2, 3, 2), d(3)], data_format="NCHW")
sample("BiasAdd", InvalidArgumentError, lambda d: [d(2, 3), d(1)], data_format="NHWC")
sample(
    "L2Loss", lambda x: (x * x).sum() / 2, lambda d: [d(2, 3)], lambda d: [d()], lambda d: [d(0)]
)


def _log_softmax(x: Array) -> Array:
    return x - np.logaddexp.reduce(x, -1, keepdims=True)


def _cross_entropy(logits: Array, labels: Array) -> list[Array]:
    logs = _log_softmax(logits)
    return [-(labels * logs).sum(-1), np.exp(logs) - labels]


def _distributions(d: Draw, *shape: int) -> Array:
    weights = d.positive(*shape)
    return np.asarray(weights / weights.sum(-1, keepdims=True))


for _op, _reference in {
    "Softmax": lambda x: np.exp(_log_softmax(x)),
    "LogSoftmax": _log_softmax,
}.items():
    sample(_op, _reference, lambda d: [d(2, 2, 3)], lambda d: [d(1)], lambda d: [d(0, 3)])
    sample(_op, _reference, lambda d: [d.of([[1000, 1001, -np.inf], [-900, -900, -900]])], wrt=())
sample(
    "SoftmaxCrossEntropyWithLogits",
    _cross_entropy,
    lambda d: [d(3, 4), _distributions(d, 3, 4)],
    lambda d: [d(2, 3), _distributions(d, 3)],
    lambda d: [d(0, 3), d(0, 3)],
)
sample(
    "SparseSoftmaxCrossEntropyWithLogits",
    lambda logits, labels: _cross_entropy(logits, np.eye(3)[labels]),
    lambda d: [d(2, 2, 3), [[0, 2], [1, 1]]],
    lambda d: [d(3), np.int64(2)],
    lambda d: [d(0, 3), []],
)
sample(
    "SparseSoftmaxCrossEntropyWithLogits",
    InvalidArgumentError,
    lambda d: [d(2, 3), [0, 3]],
    lambda d: [d(1, 3), [-100]],
)
sample(
    "InTopKV2",
    lambda scores, targets, k: np.array([True, True, False, False, False]),
    lambda d: [
        d.of([[1, 1, 1], [3, 2, 2], [3, 2, 1], [1, np.nan, 0], [1, 2, 3]]),
        [2, 2, 2, 0, 3],
        2,
    ],
)
