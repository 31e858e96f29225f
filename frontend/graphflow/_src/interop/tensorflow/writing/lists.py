"""The rules for lists, which become TensorFlow's TensorLists."""

from __future__ import annotations

from graphflow._src.interop.tensorflow.writing.emitter import Emitter, NoForm, Value
from graphflow._src.interop.tensorflow.writing.rules import rule
from graphflow_format.ir.dtypes import DType
from graphflow_format.ir.shapes import Shape


def _sizes(shape: Shape) -> int | list[int]:
    """A shape as list ops take it."""
    return -1 if shape is None else [-1 if size is None else size for size in shape]


def _get(e: Emitter, items: Value, indices: Value, dtype: DType, sizes: object) -> Value:
    if indices.rank is None:
        raise NoForm
    op = "TensorListGather" if indices.rank else "TensorListGetItem"
    return e(op, items, indices, sizes, element_dtype=dtype)


def empty_list(e: Emitter, dtype: DType) -> Value:
    return e("EmptyTensorList", -1, -1, element_dtype=dtype)


@rule("ListNew")
def _new(e: Emitter, size: Value, dtype: DType, element_shape: Shape, growing: bool) -> Value:
    items = e("TensorListReserve", _sizes(element_shape), size, element_dtype=dtype)
    return items._replace(element=Value("", 0, "", dtype))


@rule("ListZerosLike")
def _zeros_like(e: Emitter, items: Value) -> Value:
    return e("ZerosLike", items)._replace(element=items.element)


@rule("ListStopGradient")
def _stop_gradient(e: Emitter, items: Value) -> Value:
    return e("StopGradient", items)._replace(element=items.element)


@rule("ListSize")
def _size(e: Emitter, items: Value) -> Value:
    return e("TensorListLength", items)


@rule("ListRead")
def _read(e: Emitter, items: Value, indices: Value, dtype: DType, element_shape: Shape) -> Value:
    inner = items.element and items.element.element
    return _get(e, items, indices, dtype, _sizes(element_shape))._replace(element=inner)


@rule("ListWrite")
def _write(e: Emitter, items: Value, indices: Value, value: Value) -> Value:
    if indices.rank is None:
        raise NoForm
    if e.document.has_growing_lists:
        last = e("Max", indices, 0) if indices.rank else indices
        size = e("Maximum", e("TensorListLength", items), e("AddV2", last, 1))
        items = e("TensorListResize", items, size)
    if indices.rank:
        return e("TensorListScatterIntoExistingList", items, value, indices)._replace(element=value)
    return e("TensorListSetItem", items, indices, value)._replace(element=value)


@rule("ListAddAt")
def _add_at(e: Emitter, items: Value, indices: Value, value: Value) -> Value:
    if indices.rank:
        indices, groups = e.outputs("Unique", indices, out_idx=indices.dtype)
        indices = indices._replace(shape=(None,))
        value = e("UnsortedSegmentSum", value, groups, e.size(indices))
    sizes = e("Slice", e.shape(value), [indices.rank or 0], [-1])
    total = e("AddN", [_get(e, items, indices, value.dtype, sizes), value])
    return _write(e, items, indices, total._replace(element=value.element))


@rule("ListClear")
def _clear(e: Emitter, items: Value, indices: Value) -> Value:
    if indices.shape == (0,):
        return e("Identity", items)._replace(element=items.element)
    if items.element is None:
        raise NoForm
    zeros = e("ZerosLike", _get(e, items, indices, items.element.dtype, -1))
    return _write(e, items, indices, zeros._replace(element=items.element.element))


@rule("ListAdd")
def _add(e: Emitter, items: Value, other: Value) -> Value:
    return e("AddN", [items, other])._replace(element=items.element or other.element)


@rule("ListConcat")
def _concat(e: Emitter, items: Value, dtype: DType, element_shape: Shape) -> list[Value]:
    sizes = _sizes(element_shape and (None, *element_shape[1:]))
    return e.outputs("TensorListConcatV2", items, sizes, [], element_dtype=dtype)


@rule("ListSplit")
def _split(e: Emitter, value: Value, lengths: Value) -> Value:
    return e("TensorListSplit", value, -1, lengths)._replace(element=value)
