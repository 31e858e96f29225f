"""Convolution and pooling layers, as functions that make a layer and call it."""

from __future__ import annotations

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import Constraint, InitializerLike, Regularizer, TensorLike
from graphflow._src.layers import convolutional
from graphflow._src.layers.base import applied
from graphflow._src.layers.typing import ActivationLike, Sizes
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import Reuse, ScopeLike


def conv1d(
    inputs: TensorLike, filters: int, kernel_size: Sizes, strides: Sizes = 1,
    padding: str = "valid", data_format: str = "channels_last", dilation_rate: Sizes = 1,
    activation: ActivationLike = None, use_bias: bool = True,
    kernel_initializer: InitializerLike | None = None,
    bias_initializer: InitializerLike = initializers.Zeros,
    kernel_regularizer: Regularizer | None = None, bias_regularizer: Regularizer | None = None,
    activity_regularizer: Regularizer | None = None, kernel_constraint: Constraint | None = None,
    bias_constraint: Constraint | None = None, trainable: bool = True, name: ScopeLike = None,
    reuse: Reuse = None,
) -> Tensor:  # fmt: skip
    """A convolution of sequences, then a bias and an activation."""
    return applied(convolutional.Conv1D, **locals())


def conv2d(
    inputs: TensorLike, filters: int, kernel_size: Sizes, strides: Sizes = 1,
    padding: str = "valid", data_format: str = "channels_last", dilation_rate: Sizes = 1,
    activation: ActivationLike = None, use_bias: bool = True,
    kernel_initializer: InitializerLike | None = None,
    bias_initializer: InitializerLike = initializers.Zeros,
    kernel_regularizer: Regularizer | None = None, bias_regularizer: Regularizer | None = None,
    activity_regularizer: Regularizer | None = None, kernel_constraint: Constraint | None = None,
    bias_constraint: Constraint | None = None, trainable: bool = True, name: ScopeLike = None,
    reuse: Reuse = None,
) -> Tensor:  # fmt: skip
    """A convolution of images, then a bias and an activation."""
    return applied(convolutional.Conv2D, **locals())


def conv3d(
    inputs: TensorLike, filters: int, kernel_size: Sizes, strides: Sizes = 1,
    padding: str = "valid", data_format: str = "channels_last", dilation_rate: Sizes = 1,
    activation: ActivationLike = None, use_bias: bool = True,
    kernel_initializer: InitializerLike | None = None,
    bias_initializer: InitializerLike = initializers.Zeros,
    kernel_regularizer: Regularizer | None = None, bias_regularizer: Regularizer | None = None,
    activity_regularizer: Regularizer | None = None, kernel_constraint: Constraint | None = None,
    bias_constraint: Constraint | None = None, trainable: bool = True, name: ScopeLike = None,
    reuse: Reuse = None,
) -> Tensor:  # fmt: skip
    """A convolution of volumes, then a bias and an activation."""
    return applied(convolutional.Conv3D, **locals())


def conv2d_transpose(
    inputs: TensorLike, filters: int, kernel_size: Sizes, strides: Sizes = 1,
    padding: str = "valid", data_format: str = "channels_last", activation: ActivationLike = None,
    use_bias: bool = True, kernel_initializer: InitializerLike | None = None,
    bias_initializer: InitializerLike = initializers.Zeros,
    kernel_regularizer: Regularizer | None = None, bias_regularizer: Regularizer | None = None,
    activity_regularizer: Regularizer | None = None, kernel_constraint: Constraint | None = None,
    bias_constraint: Constraint | None = None, trainable: bool = True, name: ScopeLike = None,
    reuse: Reuse = None,
) -> Tensor:  # fmt: skip
    """A transposed convolution, which enlarges images by `strides`."""
    return applied(convolutional.Conv2DTranspose, **locals())


def conv3d_transpose(
    inputs: TensorLike, filters: int, kernel_size: Sizes, strides: Sizes = 1,
    padding: str = "valid", data_format: str = "channels_last", activation: ActivationLike = None,
    use_bias: bool = True, kernel_initializer: InitializerLike | None = None,
    bias_initializer: InitializerLike = initializers.Zeros,
    kernel_regularizer: Regularizer | None = None, bias_regularizer: Regularizer | None = None,
    activity_regularizer: Regularizer | None = None, kernel_constraint: Constraint | None = None,
    bias_constraint: Constraint | None = None, trainable: bool = True, name: ScopeLike = None,
    reuse: Reuse = None,
) -> Tensor:  # fmt: skip
    """A transposed convolution, which enlarges volumes by `strides`."""
    return applied(convolutional.Conv3DTranspose, **locals())


def separable_conv1d(
    inputs: TensorLike, filters: int, kernel_size: Sizes, strides: Sizes = 1,
    padding: str = "valid", data_format: str = "channels_last", dilation_rate: Sizes = 1,
    depth_multiplier: int = 1, activation: ActivationLike = None, use_bias: bool = True,
    depthwise_initializer: InitializerLike | None = None,
    pointwise_initializer: InitializerLike | None = None,
    bias_initializer: InitializerLike = initializers.Zeros,
    depthwise_regularizer: Regularizer | None = None,
    pointwise_regularizer: Regularizer | None = None, bias_regularizer: Regularizer | None = None,
    activity_regularizer: Regularizer | None = None, depthwise_constraint: Constraint | None = None,
    pointwise_constraint: Constraint | None = None, bias_constraint: Constraint | None = None,
    trainable: bool = True, name: ScopeLike = None, reuse: Reuse = None,
) -> Tensor:  # fmt: skip
    """A depthwise convolution of sequences, then a pointwise one."""
    return applied(convolutional.SeparableConv1D, **locals())


def separable_conv2d(
    inputs: TensorLike, filters: int, kernel_size: Sizes, strides: Sizes = 1,
    padding: str = "valid", data_format: str = "channels_last", dilation_rate: Sizes = 1,
    depth_multiplier: int = 1, activation: ActivationLike = None, use_bias: bool = True,
    depthwise_initializer: InitializerLike | None = None,
    pointwise_initializer: InitializerLike | None = None,
    bias_initializer: InitializerLike = initializers.Zeros,
    depthwise_regularizer: Regularizer | None = None,
    pointwise_regularizer: Regularizer | None = None, bias_regularizer: Regularizer | None = None,
    activity_regularizer: Regularizer | None = None, depthwise_constraint: Constraint | None = None,
    pointwise_constraint: Constraint | None = None, bias_constraint: Constraint | None = None,
    trainable: bool = True, name: ScopeLike = None, reuse: Reuse = None,
) -> Tensor:  # fmt: skip
    """A depthwise convolution of images, then a pointwise one."""
    return applied(convolutional.SeparableConv2D, **locals())


def max_pooling1d(
    inputs: TensorLike, pool_size: Sizes, strides: Sizes, padding: str = "valid",
    data_format: str = "channels_last", name: ScopeLike = None,
) -> Tensor:  # fmt: skip
    """The largest value of each window over sequences."""
    return applied(convolutional.MaxPooling1D, **locals())


def max_pooling2d(
    inputs: TensorLike, pool_size: Sizes, strides: Sizes, padding: str = "valid",
    data_format: str = "channels_last", name: ScopeLike = None,
) -> Tensor:  # fmt: skip
    """The largest value of each window over images."""
    return applied(convolutional.MaxPooling2D, **locals())


def max_pooling3d(
    inputs: TensorLike, pool_size: Sizes, strides: Sizes, padding: str = "valid",
    data_format: str = "channels_last", name: ScopeLike = None,
) -> Tensor:  # fmt: skip
    """The largest value of each window over volumes."""
    return applied(convolutional.MaxPooling3D, **locals())


def average_pooling1d(
    inputs: TensorLike, pool_size: Sizes, strides: Sizes, padding: str = "valid",
    data_format: str = "channels_last", name: ScopeLike = None,
) -> Tensor:  # fmt: skip
    """The mean of each window over sequences."""
    return applied(convolutional.AveragePooling1D, **locals())


def average_pooling2d(
    inputs: TensorLike, pool_size: Sizes, strides: Sizes, padding: str = "valid",
    data_format: str = "channels_last", name: ScopeLike = None,
) -> Tensor:  # fmt: skip
    """The mean of each window over images."""
    return applied(convolutional.AveragePooling2D, **locals())


def average_pooling3d(
    inputs: TensorLike, pool_size: Sizes, strides: Sizes, padding: str = "valid",
    data_format: str = "channels_last", name: ScopeLike = None,
) -> Tensor:  # fmt: skip
    """The mean of each window over volumes."""
    return applied(convolutional.AveragePooling3D, **locals())
