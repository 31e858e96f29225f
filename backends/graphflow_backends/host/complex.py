"""The parts of complex numbers, and Fourier transforms by SciPy."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from graphflow_backends.host.table import checked_kernel
from graphflow_format.ir.dtypes import Array
from graphflow_format.ops.complex import SUFFIXES
from graphflow_format.system.background import threads_for

_NANOSECONDS_EACH = 8


@checked_kernel("Complex")
def _joined(real: Array, imag: Array) -> list[Array]:
    """`real + 1j * imag` would make NaN of an infinity."""
    result = np.empty(np.broadcast_shapes(real.shape, imag.shape), np.result_type(real, 1j))
    result.real, result.imag = real, imag
    return [result]


def _each(function: Callable[[Array], Array], x: Array) -> list[Array]:
    with np.errstate(all="ignore"):
        return [np.array(function(x), order="C")]


def _transform(name: str, rank: int, x: Array, fft_length: Array | None = None) -> list[Array]:
    import scipy.fft

    if fft_length is None and not x.size:
        return [x.copy()]
    sizes = None if fft_length is None else fft_length.tolist()
    workers = threads_for(x.size * _NANOSECONDS_EACH)
    return [
        np.asarray(getattr(scipy.fft, name)(x, sizes, range(-rank, 0), workers=workers), order="C")
    ]


_PARTS: dict[str, Callable[[Array], Array]] = {
    "Angle": np.angle,
    "ComplexAbs": np.abs,
    "Conj": np.conj,
    "Imag": np.imag,
    "Real": np.real,
}
for _op, _function in _PARTS.items():
    checked_kernel(_op)(functools.partial(_each, _function))
for _op in ("FFT", "IFFT", "RFFT", "IRFFT"):
    for _rank, _end in SUFFIXES.items():
        checked_kernel(_op + _end)(functools.partial(_transform, f"{_op.lower()}n", _rank))
