"""Lists of tensors, which hold TensorArrays and what a loop keeps for its gradient.

A list is a value: an op that changes one gives a new one. Where an op takes `indices`, a scalar
stands for one element, and a vector for elements stacked along a new first axis.
"""

from __future__ import annotations

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import ANY, INDICES, LISTS, DType, int32, int64, variant
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ops.schema import Effect, Input, Kind, Rule, Schema, own

LIST = TensorType(variant, ())


def _list(*inputs: object, **attrs: object) -> TensorType:
    return LIST


def _read(items: TensorType, indices: TensorType, dtype: DType, element_shape: Shape) -> TensorType:
    return TensorType(dtype, shapes.checked(shapes.join(indices.shape, element_shape)))


def _concat(items: TensorType, dtype: DType, element_shape: Shape) -> list[TensorType]:
    shapes.require_rank(element_shape, 1)
    return [
        TensorType(dtype, element_shape and (None, *element_shape[1:])),
        TensorType(int64, (None,)),
    ]


_OF = {"list": own(LISTS)}
_AT = _OF | {"indices": own(INDICES, 0, 1)}
_ELEMENT = {"dtype": Kind.DTYPE, "element_shape": Kind.SHAPE}

_OPS: dict[str, tuple[dict[str, Input], Rule, dict[str, Kind]]] = {
    # An element that was never written reads as zeros. A growing list is as long as it needs to be.
    "ListNew": ({"size": own(INDICES, 0)}, _list, _ELEMENT | {"growing": Kind.BOOL}),
    "ListZerosLike": (_OF, _list, {}),
    "ListStopGradient": (_OF, _list, {}),
    "ListSize": (_OF, lambda items: TensorType(int32, ()), {}),
    "ListRead": (_AT, _read, _ELEMENT),
    "ListWrite": (_AT | {"value": own(ANY | LISTS)}, _list, {}),
    "ListAddAt": (_AT | {"value": own(ANY | LISTS)}, _list, {}),
    "ListClear": (_AT, _list, {}),
    "ListAdd": (_OF | {"other": own(LISTS)}, _list, {}),
    # The elements joined along their first axis, and the length of each.
    "ListConcat": (_OF, _concat, _ELEMENT),
    "ListSplit": ({"value": own(ANY), "lengths": own(INDICES, 1)}, _list, {}),
}
for _name, (_inputs, _rule, _attrs) in _OPS.items():
    Schema(_name, _inputs, _rule, None, _attrs, Effect.HOST)
