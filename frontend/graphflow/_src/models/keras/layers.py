"""Layers that TensorFlow 1.15 has in another form, and the parts of keras.applications."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Unpack

from graphflow._src.core import nest
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.keras import backend as K
from graphflow._src.keras import models
from graphflow._src.keras.engine.layer import Layer, deserialize, retyped
from graphflow._src.keras.engine.nodes import mask_of
from graphflow._src.keras.layers import convolutional, merging
from graphflow._src.keras.typing import LayerOptions, Masks, Tensors, Training
from graphflow._src.models.keras.numpy_ops import promoted
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import where_v2


class ConvOptions(LayerOptions):
    filters: int
    kernel_size: Sequence[int]


class Identity(Layer):
    supports_masking = True


class Conv1DTranspose(convolutional.Conv2DTranspose):
    rank = 1


class DepthwiseConv1D(convolutional.DepthwiseConv2D):
    rank = 1


class _Grouped(convolutional._Conv):
    def __init__(self, groups: int, **kwargs: Unpack[ConvOptions]) -> None:
        super().__init__(**kwargs)
        self.groups = groups

    def _channels(self, input_shape: TensorShape) -> int:
        return super()._channels(input_shape) // self.groups


class Conv1D(_Grouped, convolutional.Conv1D):
    pass


class Conv2D(_Grouped, convolutional.Conv2D):
    pass


class Conv3D(_Grouped, convolutional.Conv3D):
    pass


class KeepingDims(Layer):
    """Gives the result of a global pooling the spatial axes again, with a size of 1."""

    def __init__(self, kind: str, data_format: str, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.pooling = deserialize({"class_name": kind, "config": {"data_format": data_format}})
        self.data_format = data_format

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        axes = K.spatial_axes(len(inputs.shape) - 2, self.data_format)
        pooled: Tensor = self.pooling(inputs, mask=mask)
        return functools.reduce(K.expand_dims, axes, pooled)


class LayerScale(Layer):
    def build(self, input_shape: TensorShape) -> None:
        self.gamma = self.add_weight("gamma", input_shape[-1:], initializer="zeros")

    def call(self, inputs: Tensor) -> Tensor:
        return inputs * self.gamma


class CustomScaleLayer(Layer):
    def __init__(self, scale: float, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.scale = scale

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        return inputs[0] + inputs[1] * self.scale


class _Conforming(models.Model):
    """A model inside another casts what it is given to the dtypes of its inputs."""

    def call(self, inputs: Tensors, training: Training = None, mask: Masks = None) -> Tensors:
        if self._is_graph_network and not isinstance(inputs, dict):
            pairs = zip(nest.flatten(inputs), self.inputs, strict=True)
            inputs = [retyped(x, own.dtype) for x, own in pairs]
        return super().call(inputs, training, mask)


class Functional(_Conforming):
    pass


class Sequential(_Conforming, models.Sequential):
    pass


# Keras 3.4's merging layers promote dtypes, and keep a step that counts in any of their inputs.


class _Merge(merging._Merge):
    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        dtype = promoted(*inputs)[0].dtype
        inputs = [retyped(x, dtype) for x in inputs]
        return inputs[0] if len(inputs) == 1 else super().call(inputs)

    def compute_mask(self, inputs: Tensors, mask: Masks = None) -> Tensor | None:
        masks = nest.flatten(mask)
        return None if any(x is None for x in masks) else functools.reduce(m.logical_or, masks)


class Add(_Merge, merging.Add):
    pass


class Subtract(_Merge, merging.Subtract):
    pass


class Average(_Merge, merging.Average):
    pass


class Multiply(_Merge, merging.Multiply):
    """A masked step is left out of the product, which is zero where all are."""

    def _merge_function(self, inputs: list[Tensor]) -> Tensor:
        y = super()._merge_function([_where_counted(x, mask_of(x), 1) for x in inputs])
        return _where_counted(y, self.compute_mask(inputs, [mask_of(x) for x in inputs]), 0)


class _Extreme(_Merge):
    """Where one of two is masked, it is the other."""

    def _merge_function(self, inputs: list[Tensor]) -> Tensor:
        y, counted = inputs[0], mask_of(inputs[0])
        for x in inputs[1:]:
            other = _where_counted(x, mask_of(x), y)
            y = super()._merge_function([_where_counted(y, counted, other), other])
            counted = self.compute_mask(inputs, [counted, mask_of(x)])
        return y


class Maximum(_Extreme, merging.Maximum):
    pass


class Minimum(_Extreme, merging.Minimum):
    pass


class EarlyConcatenate(_Merge, merging.Concatenate):
    """Until 3.4, a step had to count in all the inputs."""

    def compute_mask(self, inputs: Tensors, mask: Masks = None) -> Tensor | None:
        return merging.Concatenate.compute_mask(self, inputs, mask)


class Concatenate(_Merge, merging.Concatenate):
    def compute_mask(self, inputs: Tensors, mask: Masks = None) -> Tensor | None:
        joined = self._joined_masks(inputs, mask)
        return None if joined is None else K.any(joined, -1)


def _where_counted(x: Tensor, mask: Tensor | None, otherwise: Tensor | int) -> Tensor:
    return x if mask is None else where_v2(mask[..., None], x, otherwise)
