"""Clipping, of values and of gradients."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import overload

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.naming import composite, was_at
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import Gradient, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast, maximum, minimum, multiply, realdiv, rsqrt, sqrt
from graphflow._src.ops.reductions import reduce_sum, root_of_squares
from graphflow._src.ops.typing import Dense, Scalar


def _values(t: TensorLike) -> Tensor:
    return t.values if isinstance(t, IndexedSlices) else convert_to_tensor(t, name="t")


def _on_values(t: TensorLike, function: Callable[[Tensor], Tensor]) -> Gradient:
    """Clip the stored values, so that a sparse gradient stays sparse."""
    values = _values(t)
    clipped = function(values)
    values.shape.assert_is_compatible_with(clipped.shape)
    return t.with_values(clipped) if isinstance(t, IndexedSlices) else clipped


@overload
def clip_by_value(
    t: Dense, clip_value_min: TensorLike, clip_value_max: TensorLike, name: str | None = None
) -> Tensor: ...
@overload
def clip_by_value(
    t: IndexedSlices,
    clip_value_min: TensorLike,
    clip_value_max: TensorLike,
    name: str | None = None,
) -> IndexedSlices: ...
def clip_by_value(
    t: TensorLike,
    clip_value_min: TensorLike,
    clip_value_max: TensorLike,
    name: str | None = None,
) -> Gradient:
    """`t` with each element clamped between the two bounds."""
    with name_scope(name, "clip_by_value", [t, clip_value_min, clip_value_max]) as scope:
        return _on_values(t, lambda x: maximum(minimum(x, clip_value_max), clip_value_min, scope))


@overload
def clip_by_norm(
    t: Dense, clip_norm: TensorLike, axes: TensorLike | None = None, name: str | None = None
) -> Tensor: ...
@overload
def clip_by_norm(
    t: IndexedSlices, clip_norm: TensorLike, axes: TensorLike | None = None, name: str | None = None
) -> IndexedSlices: ...
def clip_by_norm(
    t: TensorLike,
    clip_norm: TensorLike,
    axes: TensorLike | None = None,
    name: str | None = None,
) -> Gradient:
    """`t`, scaled down wherever its L2 norm over `axes` exceeds `clip_norm`."""

    def clipped(x: Tensor) -> Tensor:
        norm = root_of_squares(reduce_sum(x * x, axes, True))
        return realdiv(x * clip_norm, maximum(norm, clip_norm), scope)

    with name_scope(name, "clip_by_norm", [t, clip_norm]) as scope:
        return _on_values(t, clipped)


def clip_by_average_norm(t: TensorLike, clip_norm: Scalar, name: str | None = None) -> Tensor:
    """`t`, scaled down if its L2 norm divided by its number of elements exceeds `clip_norm`."""
    with composite(name, "clip_by_average_norm", [t, clip_norm]) as scope:
        x = convert_to_tensor(t, name="t")
        inverse = rsqrt(reduce_sum(x * x)) * cast(arrays.size(x), x.dtype)
        return multiply(x * clip_norm, minimum(inverse, 1.0 / clip_norm), scope)


def global_norm(t_list: Iterable[TensorLike | None], name: str | None = None) -> Tensor:
    """The L2 norm of all the elements of several tensors together. A None is skipped."""
    present = [t for t in t_list if t is not None]
    with name_scope(name, "global_norm", present):
        halves = [apply("L2Loss", _values(t)) for t in present]
        return sqrt(reduce_sum(halves) * 2.0, "global_norm")


def clip_by_global_norm(
    t_list: Iterable[TensorLike | None],
    clip_norm: Scalar,
    use_norm: Tensor | None = None,
    name: str | None = None,
) -> tuple[list[Gradient | None], Tensor]:
    """The tensors scaled alike to a global norm of at most `clip_norm`, and their old norm.

    If that is not finite they become NaN, to show the fault.
    """
    tensors = list(t_list)
    norm = global_norm(tensors, name) if use_norm is None else use_norm
    with composite(name, "clip_by_global_norm", [*tensors, clip_norm]) as scope:
        total = convert_to_tensor(norm)
        scale = clip_norm * minimum(1.0 / total, 1.0 / clip_norm) + (total - total)

        def scaled(position: int, t: TensorLike) -> Gradient:
            own = f"{scope}{scope}_{position}/"
            return _on_values(t, lambda x: was_at(multiply(x, scale, own), r"mul_\d+"))

        return [None if t is None else scaled(i, t) for i, t in enumerate(tensors)], norm
