"""Calling Python and printing while a graph runs."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, TextIO

from graphflow._src.core.build import is_tensor, make_op
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops.control import with_dependencies
from graphflow_format.ir.dtypes import float64

_SLOT = "\0tensor\0"


def py_func(
    func: Callable[..., object],
    inp: Sequence[TensorLike],
    Tout: DTypeLike | Sequence[DTypeLike],
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """Call `func` on copies of the inputs' values. Its results must have the dtypes in `Tout`."""
    if not callable(func):
        raise ValueError(f"func must be callable, but is {func!r}")
    if not isinstance(inp, (list, tuple)):
        raise TypeError(f"inp must be a list of tensors, not {inp!r}")
    listed = isinstance(Tout, (list, tuple))
    op_type = "PyFunc" if stateful else "PyFuncStateless"
    op = make_op(op_type, inp, Tout=Tout if listed else [Tout], func=func, name=name)
    if not listed:
        return op.outputs[0]
    return op if stateful and not op.outputs else list(op.outputs)


def numpy_function(
    func: Callable[..., object],
    inp: Sequence[TensorLike],
    Tout: DTypeLike | Sequence[DTypeLike],
    name: str | None = None,
) -> Any:
    """Call `func` on numpy arrays in every run that needs its results, as `py_func` does."""
    return py_func(func, inp, Tout, name=name)


def timestamp(name: str | None = None) -> Tensor:
    """The time of the run, in seconds since 1970. It is a `py_func`, so it cannot be saved."""
    seconds: Tensor = py_func(time.time, [], float64, name=name or "Timestamp")
    seconds.set_shape([])
    return seconds


def Print(
    input_: TensorLike,
    data: Sequence[TensorLike],
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`input_`, which writes `data` to standard error whenever it is computed."""
    with name_scope(name, "Print", [input_, data]) as scope:
        written = make_op(
            "Print",
            data,
            message=message or "",
            first_n=-1 if first_n is None else first_n,
            summarize=3 if summarize is None else summarize,
        )
        return with_dependencies([written], input_, scope)


class _Verbatim(str):
    """Text that is shown without quotes inside a list or a dict."""

    def __repr__(self) -> str:
        return str(self)


def _pieces(value: object) -> list[TensorLike]:
    """The text and the tensors that stand for a value, in turn."""
    tensors: list[TensorLike] = []

    def blanked(item: object) -> object:
        if isinstance(item, SparseTensor):
            tensors.extend(item.components())
            return _Verbatim(f"'SparseTensor(indices={_SLOT}, values={_SLOT}, shape={_SLOT})'")
        if is_tensor(item):
            tensors.append(item)
            return _Verbatim(_SLOT)
        if isinstance(item, dict):  # printed in the order of its keys, as it is flattened
            return {key: blanked(item[key]) for key in sorted(item)}
        if isinstance(item, (list, tuple)):
            parts = map(blanked, item)
            kind: Callable[..., object] = type(item)
            return kind(*parts) if hasattr(item, "_fields") else kind(parts)
        return item

    first, *rest = str(blanked(value)).split(_SLOT)
    return [first, *(piece for pair in zip(tensors, rest, strict=True) for piece in pair)]


def print(
    *inputs: object,
    output_stream: TextIO | None = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Operation:
    """An op that writes tensors and Python values to `sys.stderr` or `sys.stdout`."""
    if output_stream not in (None, sys.stdout, sys.stderr):
        raise ValueError(f"output_stream must be sys.stdout or sys.stderr, not {output_stream!r}")
    pieces = [piece for value in inputs for piece in (sep, *_pieces(value))][1:]
    stream = "stdout" if output_stream is sys.stdout else "stderr"
    return make_op("PrintV2", [*pieces, end], output_stream=stream, summarize=summarize, name=name)
