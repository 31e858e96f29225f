"""Repairs of numpy."""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from types import GeneratorType, ModuleType
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from graphflow._src.io import pickles
from graphtool.launch.repairs import scalars
from graphtool.launch.repairs.callers import called_by_old_code
from graphtool.launch.repairs.tools import Repair, repair_functions, restore, unlocked

if TYPE_CHECKING:  # it may be what is importing numpy
    from graphflow_format.ir.dtypes import Array

_Number = TypeVar("_Number", int, float)
Function = Callable[..., object]

_RENAMED = {
    "Inf": "inf", "Infinity": "inf", "NAN": "nan", "NaN": "nan", "PINF": "inf", "alltrue": "all",
    "bool8": "bool_", "cfloat": "complex128", "complex_": "complex128", "cumproduct": "cumprod",
    "float_": "float64", "infty": "inf", "int0": "intp", "longfloat": "longdouble",
    "mat": "asmatrix", "product": "prod", "rank": "ndim", "round_": "round", "row_stack": "vstack",
    "sometrue": "any", "string_": "bytes_", "trapz": "trapezoid", "unicode_": "str_",
}  # fmt: skip
_EXCEPTIONS = ("AxisError", "ComplexWarning", "RankWarning", "VisibleDeprecationWarning")

_TAKE_RAGGED = (
    "add append array array_split asanyarray asarray copy delete divide mean multiply ndim reshape"
    " shape size split squeeze subtract sum take transpose"
)
_TAKE_ITERATORS = "column_stack dstack hstack stack vstack"


def _is_ragged(error: ValueError) -> bool:
    return "inhomogeneous" in str(error)


def _as_objects(value: object) -> object:
    """Rows of unequal lengths as an array of objects, and anything else as it is."""
    if not isinstance(value, (list, tuple)):
        return value
    try:
        np.shape(value)
    except ValueError:
        try:
            return np.array(value, object)
        except ValueError:  # the rows' first sizes agree, and a later one does not
            return np.fromiter(value, object, len(value))
    return value


def _with_objects(function: Function, /, *args: object, **options: object) -> object:
    return function(*map(_as_objects, args), **{k: _as_objects(x) for k, x in options.items()})


def _ragged(function: Function, /, *args: object, **options: object) -> object:
    """Rows of unequal lengths gave an array of objects."""
    try:
        return function(*args, **options)
    except ValueError as error:
        if not _is_ragged(error):
            raise
    return _with_objects(function, *args, **options)


def _array(
    array: Function, /, *args: object, copy: bool | None = True, **options: object
) -> object:
    """`copy=False` allowed a copy where one was needed."""
    return array(*args, copy=copy or None, **options)


def _stack(stack: Function, /, *args: Iterable[ArrayLike], **options: object) -> object:
    """The arrays could come from any iterable."""
    if args and not isinstance(args[0], (Sequence, np.ndarray)):
        args = (list(args[0]), *args[1:])
    return stack(*args, **options)


def _sum(total: Function, /, *args: object, **options: object) -> object:
    return sum(args[0]) if args and isinstance(args[0], GeneratorType) else total(*args, **options)


def _linspace(
    space: Function, start: float, stop: float, num: float = 50, *args: object, **options: object
) -> object:
    return space(start, stop, int(num), *args, **options)


def _reshape(reshape: Function, /, a: ArrayLike, *args: object, **options: object) -> object:
    """The shape was called `newshape`."""
    old = [options.pop("newshape")] if "newshape" in options else []
    return reshape(a, *old, *args, **options)


def _fromstring(
    parse: Function, string: str | bytes, dtype: DTypeLike = float, count: int = -1, sep: str = ""
) -> object:
    """With no separator, it read raw bytes."""
    if sep:
        return parse(string, dtype, count, sep=sep)
    return np.frombuffer(
        string.encode() if isinstance(string, str) else string, dtype, count
    ).copy()


def _set_printoptions(configure: Function, /, *args: object, **options: object) -> None:
    """A threshold of NaN printed everything."""
    if str(options.get("threshold")) == "nan":
        options["threshold"] = sys.maxsize
    configure(*args, **options)


def _allowing_one_element(convert: Callable[[Array], _Number]) -> Callable[[Array], _Number]:
    """An array of one element served as a number, as in `"%f" % sess.run(bias)`."""

    def lenient(array: Array) -> _Number:
        is_single = array.ndim and array.size == 1 and called_by_old_code()
        return convert(array.flat[:1].reshape(()) if is_single else array)

    return lenient


def _itemset(array: Array, *args: int) -> None:
    """Takes a flat position, a tuple or an index for each axis, and then the value."""
    *place, value = args
    index = place[0] if len(place) == 1 else tuple(place) or 0
    if isinstance(index, tuple):
        array[index] = value
    else:
        array.flat[index] = value


class _Casts:
    def __getitem__(self, dtype: DTypeLike) -> Callable[[ArrayLike], Array]:
        return lambda value: np.asarray(value).astype(dtype)


def _methods() -> None:
    methods = {
        "tostring": np.ndarray.tobytes,
        "itemset": _itemset,
        "ptp": lambda array, *args, **options: np.ptp(array, *args, **options),
        "newbyteorder": lambda array, order="S": array.view(array.dtype.newbyteorder(order)),
        "__float__": _allowing_one_element(np.ndarray.__float__),
        "__int__": _allowing_one_element(np.ndarray.__int__),
    }
    with unlocked(np.ndarray):
        for name, method in methods.items():
            setattr(np.ndarray, name, method)


def random(module: ModuleType) -> None:
    repair_functions(module, "choice permutation", _ragged)


def numpy(module: ModuleType) -> None:
    restore(module, float=float, int=int, complex=complex, object=object, str=str, unicode=str)
    restore(module, **{name: getattr(np.exceptions, name) for name in _EXCEPTIONS})
    restore(module, **{old: getattr(np, new) for old, new in _RENAMED.items()})
    np.__all__.extend(_RENAMED)
    restore(
        module,
        NINF=-np.inf,
        alen=len,
        asfarray=lambda a, dtype=float: np.asarray(a, dtype),
        asscalar=lambda a: a.item(),
        cast=_Casts(),
        in1d=lambda *args, **options: np.isin(*args, **options).ravel(),
        math=math,
        msort=lambda a: np.sort(a, axis=0),
        warnings=warnings,
    )
    _methods()
    repairs: dict[str, Repair] = {
        _TAKE_RAGGED: _ragged,
        _TAKE_ITERATORS: _stack,
        scalars.FUNCTIONS: scalars.weakly,
        "array": _array,
        "fromstring": _fromstring,
        "linspace logspace": _linspace,
        "load": pickles.load,
        "reshape": _reshape,
        "save savez savez_compressed": _with_objects,  # a second try would follow half a file
        "set_printoptions": _set_printoptions,
        "sum": _sum,
    }
    for names, repair in repairs.items():
        repair_functions(module, names, repair)
    # Programs print and write lists of numbers, which would now read `[np.float32(0.5)]`.
    np.set_printoptions(legacy="1.25")
