"""Loops over the first axis: map_fn, scan, foldl and foldr."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphflow._src.core import nest
from graphflow._src.core.build import constant, convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.flow import bounded_loop
from graphflow._src.ops.tensor_array import TensorArray
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import DType

# From a state and a row to the next state. Each is a tensor or a structure of tensors.
Step = Callable[[Any, Any], object]


class _Rows:
    """A structure of tensors, read one row at a time."""

    def __init__(self, elems: object) -> None:
        self.tensors = nest.map_structure(lambda x: convert_to_tensor(x, name="elem"), elems)
        flat: list[Tensor] = nest.flatten(self.tensors)
        known = flat[0].shape.with_rank_at_least(1)[0]
        for x in flat[1:]:
            known = known.merge_with(x.shape.with_rank_at_least(1)[0])
        self.count = arrays.shape(flat[0])[0] if known.value is None else known.value
        self._lists = nest.map_structure(lambda x: self.new_array(x.dtype).unstack(x), self.tensors)

    def new_array(self, dtype: DTypeLike, infer_shape: bool = True) -> TensorArray:
        """An empty TensorArray with a place for each row."""
        return TensorArray(dtype, self.count, infer_shape=infer_shape)

    def __getitem__(self, index: TensorLike) -> object:
        return nest.map_structure(lambda items: items.read(index), self._lists)


def _write(lists: object, index: TensorLike, values: object) -> object:
    if len(nest.flatten(values)) != len(nest.flatten(lists)):
        raise ValueError(f"fn gave {values!r}, which has another structure than its dtype or state")
    return nest.map_structure(lambda items, x: items.write(index, x), lists, values)


def _stack(lists: object) -> object:
    return nest.map_structure(TensorArray.stack, lists)


def map_fn(
    fn: Callable[[Any], object],
    elems: object,
    dtype: object = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: object = None,
) -> Any:
    """The results of `fn` on each row of `elems`, stacked.

    Give `dtype` if they differ from the rows in dtype or structure.
    """
    with name_scope(name, "map", nest.flatten(elems)):
        rows = _Rows(elems)
        dtypes = fn_output_signature or dtype or nest.map_structure(lambda x: x.dtype, rows.tensors)
        _, lists = bounded_loop(
            lambda i, _: i < rows.count,
            lambda i, lists: (i + 1, _write(lists, i, fn(rows[i]))),
            (0, nest.map_structure(lambda x: rows.new_array(x, infer_shape), dtypes)),
            back_prop=back_prop,
        )
        return _stack(lists)


def _fold(
    fn: Step,
    rows: _Rows,
    initializer: object,
    reverse: bool,
    back_prop: bool,
    new_array: Callable[[DType], TensorArray] | None,
) -> tuple[object, object]:
    """The last state, and if `new_array` is given, TensorArrays of all states."""

    def position(step: Extent) -> Extent:
        return rows.count - 1 - step if reverse else step

    def body(i: Tensor, state: object, lists: object) -> object:
        state = nest.pack_sequence_as(state, nest.flatten(fn(state, rows[position(i)])))
        return i + 1, state, new_array and _write(lists, position(i), state)

    first = int(initializer is None)
    state = rows[position(0)] if first else nest.map_structure(convert_to_tensor, initializer)
    lists = new_array and nest.map_structure(lambda x: new_array(x.dtype), state)
    if new_array and first:
        lists = _write(lists, position(0), state)
    start = constant(first, name="first"), state, lists
    _, state, lists = bounded_loop(lambda i, *_: i < rows.count, body, start, back_prop=back_prop)
    return state, lists


def scan(
    fn: Step,
    elems: object,
    initializer: object = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Every state of `state = fn(state, row)` over the rows of `elems`, stacked.

    Without an `initializer`, the first row is the first state.
    """
    with name_scope(name, "scan", nest.flatten(elems)):
        rows = _Rows(elems)
        folded = _fold(
            fn, rows, initializer, reverse, back_prop, lambda x: rows.new_array(x, infer_shape)
        )
        return _stack(folded[1])


def foldl(
    fn: Step,
    elems: object,
    initializer: object = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last state of `state = fn(state, row)` over the rows of `elems`, first to last."""
    with name_scope(name, "foldl", nest.flatten(elems)):
        return _fold(fn, _Rows(elems), initializer, False, back_prop, None)[0]


def foldr(
    fn: Step,
    elems: object,
    initializer: object = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last state of `state = fn(state, row)` over the rows of `elems`, last to first."""
    with name_scope(name, "foldr", nest.flatten(elems)):
        return _fold(fn, _Rows(elems), initializer, True, back_prop, None)[0]
