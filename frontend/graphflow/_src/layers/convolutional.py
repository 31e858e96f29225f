"""Convolution and pooling layers, as classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Unpack

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import Constraint, InitializerLike, Regularizer, TensorLike
from graphflow._src.layers.base import Declared, Layer, LayerOptions
from graphflow._src.layers.core import Affine
from graphflow._src.layers.typing import ActivationLike, Sizes
from graphflow._src.layers.windows import (
    ConvBase,
    ConvTransposeBase,
    PoolingBase,
    SeparableConvBase,
    SlidingBase,
)
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import ScopeLike


@dataclass(eq=False, repr=False)
class _Sliding(SlidingBase, Declared):
    """The arguments that begin the list of a convolution layer."""

    filters: int | None
    kernel_size: Sizes
    strides: Sizes = 1
    padding: str = "valid"
    data_format: str = "channels_last"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_window()


@dataclass(eq=False, repr=False)
class _Dilated(_Sliding):
    dilation_rate: Sizes = 1


@dataclass(eq=False, repr=False)
class _Conv(ConvBase, Affine, _Dilated):
    pass


@dataclass(eq=False, repr=False)
class _ConvTranspose(ConvTransposeBase, Affine, _Sliding):
    pass


@dataclass(eq=False, repr=False)
class _SeparableConv(SeparableConvBase, _Dilated):
    depth_multiplier: int = 1
    activation: ActivationLike = None
    use_bias: bool = True
    depthwise_initializer: InitializerLike | None = None
    pointwise_initializer: InitializerLike | None = None
    bias_initializer: InitializerLike = initializers.Zeros
    depthwise_regularizer: Regularizer | None = None
    pointwise_regularizer: Regularizer | None = None
    bias_regularizer: Regularizer | None = None
    activity_regularizer: Regularizer | None = None
    depthwise_constraint: Constraint | None = None
    pointwise_constraint: Constraint | None = None
    bias_constraint: Constraint | None = None
    trainable: bool = True
    name: ScopeLike = None


class _Pooling(PoolingBase, Layer):
    def __init__(
        self,
        pool_size: Sizes,
        strides: Sizes,
        padding: str = "valid",
        data_format: str = "channels_last",
        name: str | None = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:
        super().__init__(name=name, **kwargs)
        self._set_window(pool_size, strides, padding, data_format)

    def _converted(self, inputs: TensorLike) -> Tensor:
        return convert_to_tensor(inputs)


class Conv1D(_Conv):
    """A convolution of sequences, then a bias and an activation."""

    rank = 1
    _OTHER_PADDINGS = ("causal",)


class Conv2D(_Conv):
    """A convolution of images, then a bias and an activation."""

    rank = 2


class Conv3D(_Conv):
    """A convolution of volumes, then a bias and an activation."""

    rank = 3


class Conv2DTranspose(_ConvTranspose):
    """A transposed convolution, which enlarges images by `strides`."""

    rank = 2


class Conv3DTranspose(_ConvTranspose):
    """A transposed convolution, which enlarges volumes by `strides`."""

    rank = 3


class SeparableConv1D(_SeparableConv):
    """A depthwise convolution of sequences, then a pointwise one."""

    rank = 1


class SeparableConv2D(_SeparableConv):
    """A depthwise convolution of images, then a pointwise one."""

    rank = 2


class MaxPooling1D(_Pooling):
    """The largest value of each window over sequences."""

    rank = 1
    op_type = "MaxPool"


class MaxPooling2D(_Pooling):
    """The largest value of each window over images."""

    rank = 2
    op_type = "MaxPool"


class MaxPooling3D(_Pooling):
    """The largest value of each window over volumes."""

    rank = 3
    op_type = "MaxPool"


class AveragePooling1D(_Pooling):
    """The mean of each window over sequences."""

    rank = 1
    op_type = "AvgPool"


class AveragePooling2D(_Pooling):
    """The mean of each window over images."""

    rank = 2
    op_type = "AvgPool"


class AveragePooling3D(_Pooling):
    """The mean of each window over volumes."""

    rank = 3
    op_type = "AvgPool"
