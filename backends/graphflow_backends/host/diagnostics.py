"""Ops that assert, print, or call Python."""

from __future__ import annotations

import itertools
import sys
import weakref
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.table import HostKernel, binder, kernel
from graphflow_format import errors
from graphflow_format.errors import InternalError, InvalidArgumentError, OpError
from graphflow_format.ir.dtypes import Array, DType, string
from graphflow_format.ir.program import Node

# For each session, how often each Print op has run.
_PRINT_COUNTS: weakref.WeakKeyDictionary[Context, dict[str, Iterator[int]]]
_PRINT_COUNTS = weakref.WeakKeyDictionary()

_PYTHON_ERRORS: dict[type[Exception], type[OpError]] = {
    ValueError: InvalidArgumentError,
    TypeError: InvalidArgumentError,
    StopIteration: errors.OutOfRangeError,
    MemoryError: errors.ResourceExhaustedError,
    NotImplementedError: errors.UnimplementedError,
    Exception: errors.UnknownError,
}


def _element(item: Array | np.generic | bytes) -> str:
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    return str(int(item)) if item.dtype.kind in "biu" else str(item).removesuffix(".0")


def _first_elements(x: Array, limit: int) -> str:
    """At most `limit` elements, or all if it is negative."""
    if x.ndim == 0:
        return _element(x[()])
    shown = x.size if limit < 0 else min(limit, x.size)
    if x.ndim == 1 or not shown:
        text = " ".join(map(_element, x.flat[:shown]))
    else:
        starts = range(0, shown, x[0].size)
        rows = zip(x, starts, strict=False)
        text = "".join(f"[{_first_elements(row, shown - start)}]" for row, start in rows)
    return f"{text}..." if shown < x.size else text


def _edges(x: Array, limit: int, depth: int = 1, quoted: bool = False) -> str:
    """At most `limit` elements from either end of each axis, or all if it is negative."""
    if x.ndim == 0:
        return f'"{_element(x[()])}"' if x.dtype.hasobject and quoted else _element(x[()])
    elided = 0 <= 2 * limit < len(x)
    positions = [*range(limit), None, *range(-limit, 0)] if elided else list(range(len(x)))
    parts = ["..." if i is None else _edges(x[i, ...], limit, depth + 1, True) for i in positions]
    gap = " " if x.ndim == 1 else "\n" * (x.ndim - 1) + " " * depth
    return f"[{gap.join(parts)}]"


@kernel("Assert")
def _assert(node: Node, context: Context, condition: Array, *data: Array) -> list[Array]:
    if condition.all():
        return []
    shown = " ".join(f"[{_first_elements(x, node.attrs['summarize'])}]" for x in data)
    raise InvalidArgumentError.because(f"assertion failed: {shown}")


@binder("Print")
def _print(node: Node, context: Context) -> HostKernel:
    runs = _PRINT_COUNTS.setdefault(context, defaultdict(itertools.count))[node.name]

    def write(*data: Array) -> list[Array]:
        if not 0 <= node.attrs["first_n"] <= next(runs):
            shown = "".join(f"[{_first_elements(x, node.attrs['summarize'])}]" for x in data)
            print(node.attrs["message"] + shown, file=sys.stderr)
        return []

    return write


@kernel("PrintV2")
def _print_v2(node: Node, context: Context, *data: Array) -> list[Array]:
    text = "".join(_edges(x, node.attrs["summarize"]) for x in data)
    print(text, end="", file=getattr(sys, node.attrs["output_stream"]), flush=True)
    return []


@kernel("StringFormat")
def _format(node: Node, context: Context, *data: Array) -> list[Array]:
    first, *rest = node.attrs["template"].split(node.attrs["placeholder"])
    shown = (_edges(x, node.attrs["summarize"], quoted=True) for x in data)
    parts = map(str.__add__, shown, rest)
    return [np.array("".join([first, *parts]).encode(), object)]


def _returned(value: object, position: int, dtype: DType) -> Array:
    array = np.array(value, object if dtype is string else None, order="C")
    items = array.ravel().tolist() if dtype is string else []
    if array.dtype != dtype.numpy or not all(isinstance(x, (str, bytes)) for x in items):
        is_tensor = array.dtype.kind not in "OV" or dtype is string
        raise (InvalidArgumentError if is_tensor else InternalError).because(
            f"Result {position} of the function is {array.dtype}, but Tout has {dtype.name}"
        )
    if dtype is string:
        texts = [x.encode() if isinstance(x, str) else bytes(x) for x in items]
        return np.array(texts, object).reshape(array.shape)
    return array


def _as_op_error(error: Exception) -> OpError:
    if isinstance(error, OpError):
        return type(error).because(error.message)
    kind = next(kind for cause, kind in _PYTHON_ERRORS.items() if isinstance(error, cause))
    return kind.because(f"{type(error).__name__}: {error}")


@kernel("PyFunc", "PyFuncStateless")
def _py_func(node: Node, context: Context, *inputs: Array) -> list[Array]:
    function, dtypes = node.attrs["func"], node.attrs["Tout"]
    if function is None:
        raise errors.FailedPreconditionError.because(
            "The body of a py_func is not saved with its graph. Build the graph again from its"
            " source, or feed this op's results."
        )
    try:
        result = function(*(x.copy() if x.ndim else x[()] for x in inputs))
    except Exception as error:
        raise _as_op_error(error) from error
    values = result if isinstance(result, (list, tuple)) else [] if result is None else [result]
    if len(values) != len(dtypes):
        raise InvalidArgumentError.because(
            f"The function gave {len(values)} values, but Tout has {len(dtypes)}"
        )
    return list(map(_returned, values, itertools.count(), dtypes))
