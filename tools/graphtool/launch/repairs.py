"""What libraries have dropped since TensorFlow 1, put back as each of them is imported."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from graphtool.launch.watcher import Action

_NUMPY_RENAMED = {
    "Inf": "inf", "Infinity": "inf", "NAN": "nan", "NaN": "nan", "PINF": "inf", "alltrue": "all",
    "complex_": "complex128", "cumproduct": "cumprod", "float_": "float64", "infty": "inf",
    "mat": "asmatrix", "product": "prod", "round_": "round", "row_stack": "vstack",
    "sometrue": "any", "string_": "bytes_", "trapz": "trapezoid", "unicode_": "str_",
}  # fmt: skip

# In CPython's struct for a class: how many words come before its flags, and one of those.
_FLAGS_AT = object.__basicsize__ // tuple.__itemsize__ + 19
_IMMUTABLE = 1 << 8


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


def _allowing_one_element(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """An array of one element served as a number, as in `"%f" % sess.run(bias)`."""

    def lenient(array: Any) -> Any:
        is_single = array.ndim and array.size == 1 and _called_by_program()
        return convert(array.flat[:1].reshape(()) if is_single else array)

    return lenient


@contextlib.contextmanager
def _unlocked(kind: type) -> Iterator[None]:
    """Let a class that is written in C take new methods. Python has no public way to."""
    import ctypes

    flags = ctypes.c_ulong.from_address(id(kind) + _FLAGS_AT * ctypes.sizeof(ctypes.c_void_p))
    if flags.value != kind.__flags__:
        raise RuntimeError("This Python lays out its classes in a way that graphtool does not know")
    flags.value &= ~_IMMUTABLE
    try:
        yield
    finally:
        flags.value |= _IMMUTABLE


def _allowing_newshape(reshape: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(reshape)
    def lenient(a: Any, *args: Any, **options: Any) -> Any:
        old = [options.pop("newshape")] if "newshape" in options else []
        return reshape(a, *old, *args, **options)

    return lenient


def _allowing_binary(np: Any, parse: Callable[..., Any]) -> Callable[..., Any]:
    """With no separator, `np.fromstring` read raw bytes."""

    @functools.wraps(parse)
    def lenient(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> Any:
        if sep:
            return parse(string, dtype, count, sep=sep)
        return np.frombuffer(string, dtype, count).copy()

    return lenient


def _numpy(np: Any) -> None:
    _restore(np, float=float, int=int, complex=complex, object=object, str=str, unicode=str)
    np.array = _allowing_ragged(np.array)
    np.reshape = _allowing_newshape(np.reshape)
    np.fromstring = _allowing_binary(np, np.fromstring)
    with _unlocked(np.ndarray):
        np.ndarray.tostring = np.ndarray.tobytes
        for method in ("__float__", "__int__"):
            setattr(np.ndarray, method, _allowing_one_element(getattr(np.ndarray, method)))
    _restore(np, asfarray=lambda a, dtype=float: np.asarray(a, dtype))
    _restore(np, in1d=lambda *args, **options: np.isin(*args, **options).ravel())
    _restore(np, NINF=-np.inf, asscalar=lambda a: a.item())
    _restore(np, **{old: getattr(np, new) for old, new in _NUMPY_RENAMED.items()})


def _arpack(linalg: Any) -> None:
    sys.modules["scipy.sparse.linalg.eigen.arpack"] = linalg


def _image_functions(misc: Any) -> None:
    from graphtool.launch import images

    _restore(misc, **{name: getattr(images, name) for name in images.__all__})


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
    "scipy.misc": _image_functions,
    "scipy.sparse.linalg": _arpack,
    "time": lambda time: _restore(time, clock=time.process_time),
}
