"""What libraries have dropped since TensorFlow 1, put back as each of them is imported."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

from graphtool.launch.watcher import Action

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    from graphflow_format.ir.dtypes import Array

_Number = TypeVar("_Number", int, float)

_NUMPY_RENAMED = {
    "Inf": "inf", "Infinity": "inf", "NAN": "nan", "NaN": "nan", "PINF": "inf", "alltrue": "all",
    "complex_": "complex128", "cumproduct": "cumprod", "float_": "float64", "infty": "inf",
    "mat": "asmatrix", "product": "prod", "round_": "round", "row_stack": "vstack",
    "sometrue": "any", "string_": "bytes_", "trapz": "trapezoid", "unicode_": "str_",
}  # fmt: skip

# The offset of `tp_flags` in CPython's PyTypeObject, in words, and Py_TPFLAGS_IMMUTABLETYPE.
_FLAGS_AT = object.__basicsize__ // tuple.__itemsize__ + 19
_IMMUTABLE = 1 << 8


def _restore(module: ModuleType, **names: object) -> None:
    """Add those of the names that the module lacks."""
    for name, value in names.items():
        vars(module).setdefault(name, value)


def _called_by_program() -> bool:
    """Whether the program called a repaired function. Libraries expect today's behaviour."""
    caller = sys._getframe(2)
    own = caller.f_globals.get("__name__", "").startswith("graphflow")
    return not own and "-packages" not in caller.f_code.co_filename


def _allowing_ragged(array: Callable[..., Array]) -> Callable[..., Array]:
    """Rows of unequal lengths gave an array of objects."""

    @functools.wraps(array)
    def lenient(*args: object, **options: object) -> Array:
        try:
            return array(*args, **options)
        except ValueError as error:
            typed = len(args) > 1 or "dtype" in options
            if typed or "inhomogeneous" not in str(error) or not _called_by_program():
                raise
        return array(*args, dtype=object, **options)

    return lenient


def _allowing_one_element(convert: Callable[[Array], _Number]) -> Callable[[Array], _Number]:
    """An array of one element served as a number, as in `"%f" % sess.run(bias)`."""

    def lenient(array: Array) -> _Number:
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


def _allowing_newshape(reshape: Callable[..., Array]) -> Callable[..., Array]:
    """The `shape` of `np.reshape` was called `newshape`."""

    @functools.wraps(reshape)
    def lenient(a: ArrayLike, *args: object, **options: object) -> Array:
        old = [options.pop("newshape")] if "newshape" in options else []
        return reshape(a, *old, *args, **options)

    return lenient


def _allowing_binary(
    parse: Callable[..., Array], from_bytes: Callable[..., Array]
) -> Callable[..., Array]:
    """With no separator, `np.fromstring` read raw bytes."""

    @functools.wraps(parse)
    def lenient(
        string: str | bytes, dtype: DTypeLike = float, count: int = -1, sep: str = ""
    ) -> Array:
        if sep:
            return parse(string, dtype, count, sep=sep)
        return from_bytes(string, dtype, count).copy()

    return lenient


def _numpy(np: ModuleType) -> None:
    _restore(np, float=float, int=int, complex=complex, object=object, str=str, unicode=str)
    vars(np).update(
        array=_allowing_ragged(np.array),
        reshape=_allowing_newshape(np.reshape),
        fromstring=_allowing_binary(np.fromstring, np.frombuffer),
    )
    with _unlocked(np.ndarray):
        np.ndarray.tostring = np.ndarray.tobytes
        for method in ("__float__", "__int__"):
            setattr(np.ndarray, method, _allowing_one_element(getattr(np.ndarray, method)))
    _restore(np, asfarray=lambda a, dtype=float: np.asarray(a, dtype))
    _restore(np, in1d=lambda *args, **options: np.isin(*args, **options).ravel())
    _restore(np, NINF=-np.inf, asscalar=lambda a: a.item())
    _restore(np, **{old: getattr(np, new) for old, new in _NUMPY_RENAMED.items()})


def _arpack(linalg: ModuleType) -> None:
    sys.modules["scipy.sparse.linalg.eigen.arpack"] = linalg


def _image_functions(misc: ModuleType) -> None:
    from graphtool.launch import images

    _restore(misc, **{name: getattr(images, name) for name in images.__all__})


def _preambles(matplotlib: ModuleType) -> None:
    """A LaTeX preamble could be a list of lines."""
    validate = matplotlib.RcParams.validate
    as_text = validate["pgf.preamble"]
    for key in ("pgf.preamble", "text.latex.preamble"):
        validate[key] = lambda x: as_text("\n".join(x) if isinstance(x, (list, tuple)) else x)


def _collections(collections: ModuleType) -> None:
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
