"""The shapes and the fillers of a padded batch."""

from __future__ import annotations

import numpy as np

from graphflow._src.core.build import convert_to_tensor, is_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape, as_shape
from graphflow._src.core.typing import TensorLike
from graphflow._src.data.structure import Leaf, Structure, flatten_up_to, layout_of
from graphflow_format.ir import shapes
from graphflow_format.ir.shapes import Shape
from graphflow_format.ops.sources import zero


def sizes_of(given: object) -> Shape:
    """A padded shape, in which -1 too stands for the longest."""
    if not isinstance(given, (list, tuple)):
        return as_shape(given)
    if any(isinstance(size, (list, tuple)) for size in given):
        raise ValueError(f"A padded shape must be a vector, not {given}")
    return as_shape([None if size == -1 else size for size in given])


def _target(given: object, leaf: Leaf) -> tuple[TensorLike, Shape]:
    """A component's padded shape as the op takes it, and what is known of it."""
    if is_tensor(given):
        vector = convert_to_tensor(given)
        if not vector.dtype.is_integer:
            raise TypeError(f"A padded shape must be of integers, not {vector!r}")
        (rank,) = shapes.with_rank(vector.type.shape, 1)
        sizes = sizes_of(vector.type.value or shapes.unknown(rank))
    elif (sizes := sizes_of(given)) is None:
        raise ValueError("A padded shape must have a known rank")
    own = () if sizes is None else shapes.with_rank(leaf.shape, len(sizes))
    pairs = zip(own, sizes or (), strict=True)
    if any(size is not None and (have or 0) > size for have, size in pairs):
        raise ValueError(f"Cannot pad {shapes.describe(leaf.shape)} to {shapes.describe(sizes)}")
    if is_tensor(given):
        return given, sizes
    return np.array([-1 if size is None else size for size in sizes or ()], np.int64), sizes


def _filler(value: TensorLike | None, leaf: Leaf) -> Tensor:
    filler = convert_to_tensor(zero(leaf.dtype) if value is None else value, leaf.dtype)
    if filler.type.shape not in ((), None):
        raise ValueError("Each of padding_values must be a scalar")
    return filler


def padding_for(
    structure: Structure, padded_shapes: object, padding_values: object
) -> tuple[list[Shape], list[TensorLike]]:
    """The shape of each padded component, and the `padding` that the op takes."""
    layout, leaves = structure.layout, structure.types
    if padded_shapes is None:
        padded_shapes = structure.pack(TensorShape(x.shape) for x in leaves)
    if not layout_of(padding_values):
        padding_values = structure.pack(padding_values for _ in leaves)
    targets = [*map(_target, flatten_up_to(layout, padded_shapes), leaves)]
    fillers = map(_filler, flatten_up_to(layout, padding_values), leaves)
    return [sizes for _, sizes in targets], [*(x for x, _ in targets), *fillers]
