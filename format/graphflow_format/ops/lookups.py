"""Searches, reinterpreted bits, and scatters that keep an extreme."""

from __future__ import annotations

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import INDICES, NUMBERS, REALS, DType
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.indexing import scatter_nd_rule, scattering_nd
from graphflow_format.ops.schema import Effect, Kind, Schema, own, require_dtype, same


def _positions(rows: TensorType, values: TensorType, side: str, out_type: DType) -> TensorType:
    for x in (rows, values):
        shapes.require_rank(x.shape, 1)
    shapes.merge(rows.shape and rows.shape[:-1], values.shape and values.shape[:-1])
    return TensorType(require_dtype(out_type, INDICES), values.shape)


def _bitcast(x: TensorType, type: DType) -> TensorType:
    """A last axis holds the narrow elements that make up one wide one."""
    narrow, wide = sorted([x.dtype.size, require_dtype(type, NUMBERS).size])
    if x.shape is None or narrow == wide:
        return TensorType(type, x.shape)
    if type.size == narrow:
        return TensorType(type, (*x.shape, wide // narrow))
    shapes.merge(x.shape[-1:], (wide // narrow,))
    return TensorType(type, x.shape[:-1])


Schema(
    "SearchSorted",
    {"sorted_inputs": same(REALS), "values": same(REALS)},
    _positions,
    attrs={"side": ("left", "right"), "out_type": Kind.DTYPE},
    effects=Effect.HOST,
)
Schema("Bitcast", {"input": same(NUMBERS)}, _bitcast, None, {"type": Kind.DTYPE}, Effect.HOST)
for _how in ("Min", "Max"):
    Schema(
        f"TensorScatter{_how}",
        {"tensor": same(REALS), "indices": own(INDICES), "updates": same(REALS)},
        scatter_nd_rule,
        scattering_nd(_how),
    )
