"""Samples of the random ops. The numbers are what TensorFlow 2.22 draws with the seeds 7 and 11."""

from __future__ import annotations

import numpy as np

from graphflow_backends.conformance.families.strings import known
from graphflow_backends.conformance.samples import sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import DType, float16, float32, float64, int32, int64
from graphflow_format.ir.program import Attrs

_SEEDS: Attrs = {"seed": 7, "seed2": 11}
_NORMAL = [1.6056037, 2.2249544, -0.53603446, -0.9164999, 1.2182597]
_TRUNCATED = [1.6056037, -0.53603446, -0.9164999, 1.2182597, 1.0531543]
_DRAWS: dict[str, dict[DType, list[float]]] = {
    "RandomUniform": {
        float16: [0.9424, 0.001953, 0.2842, 0.997, 0.02246],
        float32: [0.023186326, 0.09948754, 0.5691265, 0.58422816, 0.46582305],
        float64: [0.18549088593476926, 0.5530126627240854, 0.7265846678559842],
    },
    "RandomStandardNormal": {
        float16: _NORMAL,
        float32: _NORMAL,
        float64: [-0.6001800723429587, -1.7347284922719202, 0.32132962754436545],
    },
    "TruncatedNormal": {
        float16: _TRUNCATED,
        float32: _TRUNCATED,
        float64: [-0.6001800723429587, -1.7347284922719202, 0.27635541899213933],
    },
}


def _floats(op: str, dtype: DType, numbers: list[float]) -> None:
    sample(
        op,
        lambda shape: np.resize(numbers, shape),
        lambda d: [[len(numbers), 1]],
        lambda d: [[]],
        lambda d: [[0, 2]],
        dtypes=[dtype],
        dtype=dtype,
        **_SEEDS,
    )


def _integers(dtype: DType, low: int, high: int, numbers: list[int]) -> None:
    inputs = [[len(numbers)], np.array(low, dtype.numpy), np.array(high, dtype.numpy)]
    sample(
        "RandomUniformInt", lambda *_: np.array(numbers), lambda d: inputs, dtypes=[dtype], **_SEEDS
    )


for _op, _by_dtype in _DRAWS.items():
    for _dtype, _numbers in _by_dtype.items():
        _floats(_op, _dtype, _numbers)
_integers(int32, -3, 100, [10, 14, 26, 15, 95])
_integers(int64, -3, 2**40, [11670868366, 1090416146635, 751594091954])
_integers(int64, -(2**63), 2**63 - 1, [-3851496861437069371, 5641541376505600291])
sample("RandomUniformInt", InvalidArgumentError, lambda d: [[2], d.of(3), d.of(3)], **_SEEDS)
sample("RandomShuffle", lambda x: x[[5, 0, 1, 3, 2, 4]], lambda d: [d(6, 2)], wrt=(), **_SEEDS)
sample("RandomShuffle", lambda x: x, lambda d: [d()], lambda d: [d(0)], wrt=(), **_SEEDS)
sample(
    "Multinomial",
    lambda logits, count: np.array([[1, 2, 2, 2], [0, 2, 0, 0]]),
    lambda d: [d.of([[0, 1, 2], [1, -np.inf, 1]]), 4],
    output_dtype=int64,
    out=(int64,),
    **_SEEDS,
)


def _stateless(op: str, numbers: object, *inputs: object, **attrs: DType) -> None:
    (result,) = attrs.values() or [int32]
    known(op, list(inputs), numbers, out=(result,), **attrs)


_SEED, _LOGITS = [7, 11], np.array([[0, 1, 2]], np.float32)
_stateless("StatelessRandomUniform", [0.72513735, 0.0771507], [2], _SEED, dtype=float32)
_stateless("StatelessRandomNormal", [0.37360248, 0.70937264], [2], _SEED, dtype=float32)
_stateless("StatelessTruncatedNormal", [0.37360248, 0.70937264], [2], _SEED, dtype=float32)
_stateless("StatelessRandomUniformInt", [80, 10, 71, 93], [4], _SEED, -3, 100)
_stateless("StatelessMultinomial", [[2, 2]], _LOGITS, 2, _SEED, output_dtype=int64)
