"""Loops over the first axis: map_fn, scan, foldl and foldr."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphflow._src.core import nest
from graphflow._src.core.build import constant, convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.ops import arrays
from graphflow._src.ops.flow import bounded_loop
from graphflow._src.ops.tensor_array import TensorArray


class _Rows:
    """A structure of tensors, read one row at a time."""

    def __init__(self, elems: Any) -> None:
        self.tensors = nest.map_structure(lambda x: convert_to_tensor(x, name="elem"), elems)
        flat: list[Tensor] = nest.flatten(self.tensors)
        known = flat[0].shape.with_rank_at_least(1)[0]
        for x in flat[1:]:
            known = known.merge_with(x.shape.with_rank_at_least(1)[0])
        self.count = arrays.shape(flat[0])[0] if known.value is None else known.value
        self._lists = nest.map_structure(lambda x: self.room(x.dtype).unstack(x), self.tensors)

    def room(self, dtype: Any, infer_shape: bool = True) -> TensorArray:
        return TensorArray(dtype, self.count, infer_shape=infer_shape)

    def __getitem__(self, index: Any) -> Any:
        return nest.map_structure(lambda items: items.read(index), self._lists)


def _write(lists: Any, index: Any, values: Any) -> Any:
    if len(nest.flatten(values)) != len(nest.flatten(lists)):
        raise ValueError(f"fn gave {values!r}, which has another structure than its dtype or state")
    return nest.map_structure(lambda items, x: items.write(index, x), lists, values)


def _stack(lists: Any) -> Any:
    return nest.map_structure(TensorArray.stack, lists)


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    with name_scope(name, "map", nest.flatten(elems)):
        rows = _Rows(elems)
        dtypes = fn_output_signature or dtype or nest.map_structure(lambda x: x.dtype, rows.tensors)
        _, lists = bounded_loop(
            lambda i, _: i < rows.count,
            lambda i, lists: (i + 1, _write(lists, i, fn(rows[i]))),
            (0, nest.map_structure(lambda x: rows.room(x, infer_shape), dtypes)),
            back_prop=back_prop,
        )
        return _stack(lists)


def _fold(
    fn: Callable[[Any, Any], Any],
    rows: _Rows,
    initializer: Any,
    reverse: bool,
    back_prop: bool,
    keep: Any,
) -> tuple[Any, Any]:
    """The last state, and if `keep` makes a list for a dtype, the lists of all states."""

    def position(step: Any) -> Any:
        return rows.count - 1 - step if reverse else step

    def body(i: Tensor, state: Any, lists: Any) -> Any:
        state = nest.pack_sequence_as(state, nest.flatten(fn(state, rows[position(i)])))
        return i + 1, state, keep and _write(lists, position(i), state)

    first = int(initializer is None)
    state = rows[position(0)] if first else nest.map_structure(convert_to_tensor, initializer)
    lists = keep and nest.map_structure(lambda x: keep(x.dtype), state)
    if keep and first:
        lists = _write(lists, position(0), state)
    start = constant(first, name="first"), state, lists
    _, state, lists = bounded_loop(lambda i, *_: i < rows.count, body, start, back_prop=back_prop)
    return state, lists


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    with name_scope(name, "scan", nest.flatten(elems)):
        rows = _Rows(elems)
        folded = _fold(
            fn, rows, initializer, reverse, back_prop, lambda x: rows.room(x, infer_shape)
        )
        return _stack(folded[1])


def _folding(default_name: str, reverse: bool) -> Callable[..., Any]:
    def function(
        fn: Callable[[Any, Any], Any],
        elems: Any,
        initializer: Any = None,
        parallel_iterations: int = 10,
        back_prop: bool = True,
        swap_memory: bool = False,
        name: str | None = None,
    ) -> Any:
        with name_scope(name, default_name, nest.flatten(elems)):
            return _fold(fn, _Rows(elems), initializer, reverse, back_prop, None)[0]

    return function


foldl, foldr = _folding("foldl", False), _folding("foldr", True)
