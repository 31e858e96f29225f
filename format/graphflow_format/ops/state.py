"""Variables, and the ops that assign to them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphflow_format.errors import OutOfRangeError
from graphflow_format.ir import primitives as p
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import ANY, INDICES, NUMBERS, REALS, DType, bool_
from graphflow_format.ir.program import VARIABLE
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ir.terms import Term
from graphflow_format.ops.checks import bounded, forbid
from graphflow_format.ops.elementwise import truncated_div
from graphflow_format.ops.indexing import COMBINERS, groups, scatter_nd_rule, scattering_nd
from graphflow_format.ops.schema import (
    Kind,
    KnownType,
    Schema,
    like_first,
    own,
    require_dtype,
    same,
    variable,
)
from graphflow_format.ops.traits import ACCEPT_UNINITIALIZED, ASSIGNMENTS, INSPECTORS


def _variable(dtype: DType, shape: Shape, shared_name: str) -> TensorType:
    return TensorType(require_dtype(dtype, ANY), shapes.checked(shape))


def _assign(ref: TensorType, value: TensorType, validate_shape: bool = True) -> TensorType:
    shape = shapes.merge(ref.shape, value.shape) if validate_shape else value.shape
    return TensorType(ref.dtype, shape)


def _count_up_to(result: TensorType, count: Term, limit: int) -> Term:
    forbid(count >= limit, f"Reached limit of {limit}", OutOfRangeError)
    return count + 1


Schema(
    VARIABLE,
    {},
    _variable,
    attrs={"dtype": Kind.DTYPE, "shape": Kind.SHAPE, "shared_name": Kind.STR},
)
Schema("ReadVariable", {"ref": variable(ANY)}, like_first, lambda _, ref: ref, traits=[INSPECTORS])
Schema(
    "IsVariableInitialized",
    {"ref": variable(ANY)},
    lambda ref: TensorType(bool_, ()),
    lambda _, ref: np.asarray(ref is not None),
    traits=[INSPECTORS, ACCEPT_UNINITIALIZED],
)
Schema(
    "InitializedValue",
    {"ref": variable(ANY), "initial_value": same(ANY)},
    like_first,
    lambda _, ref, initial_value: ref or initial_value,
    traits=[INSPECTORS, ACCEPT_UNINITIALIZED],
)
Schema(
    "Assign",
    {"ref": variable(ANY), "value": same(ANY)},
    _assign,
    lambda _, ref, value, validate_shape: value,
    {"validate_shape": Kind.BOOL},
    traits=[ASSIGNMENTS, ACCEPT_UNINITIALIZED],
)

_CHANGED = {"ref": variable(NUMBERS), "value": same(NUMBERS)}
Schema("AssignAdd", _CHANGED, _assign, lambda _, ref, value: ref + value, traits=[ASSIGNMENTS])
Schema("AssignSub", _CHANGED, _assign, lambda _, ref, value: ref - value, traits=[ASSIGNMENTS])
Schema("Increment", {"ref": variable(INDICES)}, like_first, _count_up_to, {"limit": Kind.INT})


def rows_rule(ref: TensorType, indices: TensorType, rows: TensorType) -> TensorType:
    """Checks that `rows` has one row of `ref` for each index."""
    shapes.require_rank(ref.shape, 1)
    shapes.merge(shapes.join(indices.shape, ref.shape and ref.shape[1:]), rows.shape)
    return like_first(ref)


def _scatter(ref: TensorType, indices: TensorType, updates: TensorType) -> TensorType:
    scalar = updates.shape == ()
    return rows_rule(ref, indices, updates._replace(shape=None) if scalar else updates)


def _scattering(combine: Callable[..., Term]) -> Callable[..., Term]:
    def expansion(result: KnownType, ref: Term, indices: Term, updates: Term) -> Term:
        rows = updates.broadcast(indices.shape + ref.shape[1:])
        stacked = rows.reshape(indices.size, *ref.shape[1:])
        return combine(ref, bounded(indices, ref.shape[0]), stacked)

    return expansion


def _divide_rows(x: Term, indices: Term, rows: Term) -> Term:
    group = groups(indices)
    divisors = p.scatter_mul(rows.constant(1).broadcast(rows.shape), group, rows)
    quotients = truncated_div(p.take(x, indices, axis=0), p.take(divisors, group, axis=0))
    return p.scatter_set(x, indices, quotients)


_SCATTERS = COMBINERS | {"Div": _divide_rows}
for _how, _combine in _SCATTERS.items():
    _allowed = {"Update": ANY, "Min": REALS, "Max": REALS}.get(_how, NUMBERS)
    _inputs = {"ref": variable(_allowed), "indices": own(INDICES), "updates": same(_allowed)}
    Schema(f"Scatter{_how}", _inputs, _scatter, _scattering(_combine))
    if _how in ("Update", "Add", "Sub"):
        Schema(f"ScatterNd{_how}", _inputs, scatter_nd_rule, scattering_nd(_how))
