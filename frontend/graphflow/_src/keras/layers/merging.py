"""Layers that make one tensor of several."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Unpack

from graphflow._src.core import nest
from graphflow._src.core.tensor import Tensor
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.typing import LayerOptions, Masks, Tensors
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m


class _Merge(Layer):
    """A subclass defines `_merge_function`. Inputs of lower rank gain axes after the batch's."""

    supports_masking = True
    _broadcasts = True
    _count: int | None = None  # of the inputs, if only one will do

    def __init__(self, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)

    def _merge_function(self, inputs: list[Tensor]) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        if not nest.is_nested(inputs) or len(inputs) < 2 or self._count not in (None, len(inputs)):
            count = self._count or "at least 2"
            raise ValueError(f"Layer {self.name} takes a list of {count} tensors, not {inputs!r}")
        if self._broadcasts and all(x.shape.rank for x in inputs):
            lacking = (max(len(x.shape) for x in inputs) - len(x.shape) for x in inputs)
            pairs = zip(inputs, lacking, strict=True)
            inputs = [x[(slice(None), *[None] * n)] if n else x for x, n in pairs]
        return self._merge_function(list(inputs))

    def _merged(self, inputs: Sequence[Tensor]) -> Tensor:
        merged: Tensor = self(inputs)
        return merged

    def compute_mask(self, inputs: Tensors, mask: Masks = None) -> Tensor | None:
        masks = [x for x in nest.flatten(mask) if x is not None]
        return functools.reduce(m.logical_and, masks) if masks else None


class Add(_Merge):
    """The sum of a list of tensors."""

    def _merge_function(self, inputs: list[Tensor]) -> Tensor:
        return functools.reduce(m.add, inputs)


class Subtract(_Merge):
    """The first of two tensors minus the second."""

    _count = 2

    def _merge_function(self, inputs: list[Tensor]) -> Tensor:
        return inputs[0] - inputs[1]


class Multiply(_Merge):
    """The elementwise product of a list of tensors."""

    def _merge_function(self, inputs: list[Tensor]) -> Tensor:
        return functools.reduce(m.multiply, inputs)


class Average(_Merge):
    """The mean of a list of tensors."""

    def _merge_function(self, inputs: list[Tensor]) -> Tensor:
        return functools.reduce(m.add, inputs) / len(inputs)


class Maximum(_Merge):
    """The elementwise maximum of a list of tensors."""

    def _merge_function(self, inputs: list[Tensor]) -> Tensor:
        return functools.reduce(m.maximum, inputs)


class Minimum(_Merge):
    """The elementwise minimum of a list of tensors."""

    def _merge_function(self, inputs: list[Tensor]) -> Tensor:
        return functools.reduce(m.minimum, inputs)


class Concatenate(_Merge):
    """Joins a list of tensors along an axis."""

    _broadcasts = False

    def __init__(self, axis: int = -1, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def _merge_function(self, inputs: list[Tensor]) -> Tensor:
        return K.concatenate(inputs, self.axis)

    def _joined_masks(self, inputs: Tensors, mask: Masks) -> Tensor | None:
        if all(x is None for x in nest.flatten(mask)):
            return None

        def spread(x: Tensor, own: Tensor | None) -> Tensor:
            if own is not None and len(own.shape) < len(x.shape):
                own = own[..., None]
            return arrays.broadcast_to(True if own is None else own, K.shape(x))

        return K.concatenate(list(map(spread, nest.flatten(inputs), nest.flatten(mask))), self.axis)

    def compute_mask(self, inputs: Tensors, mask: Masks = None) -> Tensor | None:
        joined = self._joined_masks(inputs, mask)
        return None if joined is None else K.all(joined, -1)


class Dot(_Merge):
    """For each example, the product of two tensors along `axes`, or with `normalize` the cosine."""

    supports_masking = _broadcasts = False
    _count = 2

    def __init__(
        self, axes: int | Sequence[int], normalize: bool = False, **kwargs: Unpack[LayerOptions]
    ) -> None:
        super().__init__(**kwargs)
        self.axes, self.normalize = axes, normalize

    def _merge_function(self, inputs: list[Tensor]) -> Tensor:
        axes = [self.axes] * 2 if isinstance(self.axes, int) else self.axes
        x, y = map(K.l2_normalize, inputs, axes) if self.normalize else inputs
        return K.batch_dot(x, y, axes)

    def compute_mask(self, inputs: Tensors, mask: Masks = None) -> None:
        return None


def add(inputs: Sequence[Tensor], **kwargs: Unpack[LayerOptions]) -> Tensor:
    """The sum of a list of tensors, from a new layer."""
    return Add(**kwargs)._merged(inputs)


def subtract(inputs: Sequence[Tensor], **kwargs: Unpack[LayerOptions]) -> Tensor:
    """The first of two tensors minus the second, from a new layer."""
    return Subtract(**kwargs)._merged(inputs)


def multiply(inputs: Sequence[Tensor], **kwargs: Unpack[LayerOptions]) -> Tensor:
    """The elementwise product of a list of tensors, from a new layer."""
    return Multiply(**kwargs)._merged(inputs)


def average(inputs: Sequence[Tensor], **kwargs: Unpack[LayerOptions]) -> Tensor:
    """The mean of a list of tensors, from a new layer."""
    return Average(**kwargs)._merged(inputs)


def maximum(inputs: Sequence[Tensor], **kwargs: Unpack[LayerOptions]) -> Tensor:
    """The elementwise maximum of a list of tensors, from a new layer."""
    return Maximum(**kwargs)._merged(inputs)


def minimum(inputs: Sequence[Tensor], **kwargs: Unpack[LayerOptions]) -> Tensor:
    """The elementwise minimum of a list of tensors, from a new layer."""
    return Minimum(**kwargs)._merged(inputs)


def concatenate(inputs: Sequence[Tensor], axis: int = -1, **kwargs: Unpack[LayerOptions]) -> Tensor:
    """A list of tensors joined along an axis, from a new layer."""
    return Concatenate(axis, **kwargs)._merged(inputs)


def dot(
    inputs: Sequence[Tensor],
    axes: int | Sequence[int],
    normalize: bool = False,
    **kwargs: Unpack[LayerOptions],
) -> Tensor:
    """For each example, the product of two tensors along `axes`, from a new layer."""
    return Dot(axes, normalize, **kwargs)._merged(inputs)
