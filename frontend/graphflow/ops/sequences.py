"""Splitting, joining, counting and searching by the values of tensors."""

from __future__ import annotations

from typing import Any

from graphflow.framework.build import convert_to_tensor, either_name
from graphflow.framework.scopes import name_scope
from graphflow.framework.tensor import Tensor, TensorLike
from graphflow.ops import arrays, indexing
from graphflow.ops import elementwise as m
from graphflow.ops.assertions import checked
from graphflow_format import shapes
from graphflow_format.dtypes import int32

__all__ = ["reverse_sequence"]


def reverse_sequence(
    input: TensorLike,
    seq_lengths: TensorLike,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
    seq_dim: int | None = None,
    batch_dim: int | None = None,
) -> Tensor:
    """Reverse the first `seq_lengths[i]` steps of sequence `i`, and keep the rest in place."""
    time = either_name("seq_axis", seq_axis, "seq_dim", seq_dim)
    batch = either_name("batch_axis", batch_axis, "batch_dim", batch_dim) or 0
    if time == batch:
        raise ValueError(f"seq_axis and batch_axis are both {time}")
    with name_scope(name, "ReverseSequence", [input, seq_lengths]) as scope:
        x = convert_to_tensor(input, name="input")
        lengths, count = m.cast(seq_lengths, int32)[:, None], arrays.dimension(x, time)
        fits = (lengths >= 0) & (lengths <= count)
        lengths = checked(lengths, fits, "seq_lengths must be between 0 and the number of steps")
        steps = arrays.range(count)
        sources = indexing.where_v2(steps < lengths, lengths - 1 - steps, steps)
        if x.type.rank is not None:
            time, batch = (shapes.axis_index(axis, x.type.rank) for axis in (time, batch))
        leading = [batch, time, *(i for i in range(max(time, batch)) if i not in (time, batch))]
        order = arrays.concat([leading, arrays.range(len(leading), arrays.rank(x))], 0)
        moved = indexing.gather(arrays.transpose(x, order), sources, axis=1, batch_dims=1)
        back: Any = [*map(leading.index, sorted(leading))]
        result = arrays.transpose(moved, arrays.concat([back, order[len(leading) :]], 0), scope)
        result.set_shape(x.shape)
        return result
