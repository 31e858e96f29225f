"""What libraries have dropped since TensorFlow 1, put back as each of them is imported."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from graphtool.launch.watcher import Action

_NUMPY_RENAMED = {
    "Inf": "inf", "Infinity": "inf", "NAN": "nan", "NaN": "nan", "PINF": "inf", "alltrue": "all",
    "complex_": "complex128", "cumproduct": "cumprod", "float_": "float64", "infty": "inf",
    "mat": "asmatrix", "product": "prod", "round_": "round", "row_stack": "vstack",
    "sometrue": "any", "string_": "bytes_", "trapz": "trapezoid", "unicode_": "str_",
}  # fmt: skip


def _restore(module: Any, **names: Any) -> None:
    for name, value in names.items():
        vars(module).setdefault(name, value)


def _called_by_program() -> bool:
    """Whether the program called a repaired function. Libraries expect today's behaviour."""
    caller = sys._getframe(2)
    own = caller.f_globals.get("__name__", "").startswith("graphflow")
    return not own and "-packages" not in caller.f_code.co_filename


def _allowing_ragged(array: Callable[..., Any]) -> Callable[..., Any]:
    """Rows of unequal lengths gave an array of objects."""

    @functools.wraps(array)
    def lenient(*args: Any, **options: Any) -> Any:
        try:
            return array(*args, **options)
        except ValueError as error:
            typed = len(args) > 1 or "dtype" in options
            if typed or "inhomogeneous" not in str(error) or not _called_by_program():
                raise
        return array(*args, dtype=object, **options)

    return lenient


def _allowing_int(np: Any, search: Callable[..., Any]) -> Callable[..., Any]:
    """`int(np.searchsorted(weights, np.random.rand(1)))` was the usual way to draw a sample."""
    methods = {
        "__int__": lambda self: int(self.item()),
        "__reduce_ex__": lambda self, protocol: np.asarray(self).__reduce_ex__(protocol),
    }
    single = type("array", (np.ndarray,), methods)

    @functools.wraps(search)
    def lenient(*args: Any, **options: Any) -> Any:
        found = search(*args, **options)
        is_single = type(found) is np.ndarray and found.size == 1
        return found.view(single) if is_single and _called_by_program() else found

    return lenient


def _numpy(np: Any) -> None:
    _restore(np, float=float, int=int, complex=complex, object=object, str=str, unicode=str)
    np.array = _allowing_ragged(np.array)
    np.searchsorted = _allowing_int(np, np.searchsorted)
    _restore(np, NINF=-np.inf, asscalar=lambda a: a.item())
    _restore(np, **{old: getattr(np, new) for old, new in _NUMPY_RENAMED.items()})


def _arpack(linalg: Any) -> None:
    sys.modules["scipy.sparse.linalg.eigen.arpack"] = linalg


def _preambles(matplotlib: Any) -> None:
    """A LaTeX preamble could be a list of lines."""
    validate = matplotlib.RcParams.validate
    as_text = validate["pgf.preamble"]
    for key in ("pgf.preamble", "text.latex.preamble"):
        validate[key] = lambda x: as_text("\n".join(x) if isinstance(x, (list, tuple)) else x)


def _collections(collections: Any) -> None:
    import collections.abc as abc

    _restore(collections, **{name: getattr(abc, name) for name in abc.__all__})


REPAIRS: dict[str, Action] = {
    "collections": _collections,
    "matplotlib": _preambles,
    "numpy": _numpy,
    "scipy.sparse.linalg": _arpack,
    "time": lambda time: _restore(time, clock=time.process_time),
}
