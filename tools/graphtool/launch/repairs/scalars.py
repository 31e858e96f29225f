"""Before numpy 2, a float64 scalar took the precision of the array that it was combined with.

So `weights * np.sqrt(2 / n)` stayed float32. That cannot be put back in the operators without
slowing all of them, so the functions that make such factors give a scalar that yields.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

FUNCTIONS = (
    "abs ceil cos exp floor log log10 log2 maximum mean minimum power prod sin sqrt square std sum"
    " tanh var"
)
_OPERATORS = "add radd sub rsub mul rmul truediv rtruediv pow rpow neg abs"


class float64(np.float64):
    """A float64 that is a Python float to an array of floats. It prints as numpy's own does."""

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **options: object
    ) -> object:
        yields = any(isinstance(x, np.ndarray) and x.ndim and x.dtype.kind in "fc" for x in inputs)
        kind = float if yields else np.float64
        plain = [kind(x) if isinstance(x, float64) else x for x in inputs]
        return weakly(getattr(ufunc, method), *plain, **options)


def weakly(function: Callable[..., object], /, *args: object, **options: object) -> object:
    result = function(*args, **options)
    return float64(result) if type(result) is np.float64 else result


def _operator(name: str) -> Callable[..., object]:
    plain = getattr(np.float64, name)
    return lambda *operands: weakly(plain, *operands)


for _name in _OPERATORS.split():
    setattr(float64, f"__{_name}__", _operator(f"__{_name}__"))
