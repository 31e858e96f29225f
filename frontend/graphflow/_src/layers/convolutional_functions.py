"""Convolution and pooling layers, as functions that make a layer and call it."""

from __future__ import annotations

from typing import Any

from graphflow._src.core.tensor import TensorLike
from graphflow._src.layers import convolutional
from graphflow._src.layers.base import applied
from graphflow._src.variables import initializers


def conv1d(
    inputs: TensorLike, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
    data_format: str = "channels_last", dilation_rate: Any = 1, activation: Any = None,
    use_bias: bool = True, kernel_initializer: Any = None,
    bias_initializer: Any = initializers.Zeros, kernel_regularizer: Any = None,
    bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
    bias_constraint: Any = None, trainable: bool = True, name: Any = None, reuse: Any = None,
) -> Any:  # fmt: skip
    """A convolution of sequences, then a bias and an activation."""
    return applied(convolutional.Conv1D, **locals())


def conv2d(
    inputs: TensorLike, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
    data_format: str = "channels_last", dilation_rate: Any = 1, activation: Any = None,
    use_bias: bool = True, kernel_initializer: Any = None,
    bias_initializer: Any = initializers.Zeros, kernel_regularizer: Any = None,
    bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
    bias_constraint: Any = None, trainable: bool = True, name: Any = None, reuse: Any = None,
) -> Any:  # fmt: skip
    """A convolution of images, then a bias and an activation."""
    return applied(convolutional.Conv2D, **locals())


def conv3d(
    inputs: TensorLike, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
    data_format: str = "channels_last", dilation_rate: Any = 1, activation: Any = None,
    use_bias: bool = True, kernel_initializer: Any = None,
    bias_initializer: Any = initializers.Zeros, kernel_regularizer: Any = None,
    bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
    bias_constraint: Any = None, trainable: bool = True, name: Any = None, reuse: Any = None,
) -> Any:  # fmt: skip
    """A convolution of volumes, then a bias and an activation."""
    return applied(convolutional.Conv3D, **locals())


def conv2d_transpose(
    inputs: TensorLike, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
    data_format: str = "channels_last", activation: Any = None, use_bias: bool = True,
    kernel_initializer: Any = None, bias_initializer: Any = initializers.Zeros,
    kernel_regularizer: Any = None, bias_regularizer: Any = None, activity_regularizer: Any = None,
    kernel_constraint: Any = None, bias_constraint: Any = None, trainable: bool = True,
    name: Any = None, reuse: Any = None,
) -> Any:  # fmt: skip
    """A transposed convolution, which enlarges images by `strides`."""
    return applied(convolutional.Conv2DTranspose, **locals())


def conv3d_transpose(
    inputs: TensorLike, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
    data_format: str = "channels_last", activation: Any = None, use_bias: bool = True,
    kernel_initializer: Any = None, bias_initializer: Any = initializers.Zeros,
    kernel_regularizer: Any = None, bias_regularizer: Any = None, activity_regularizer: Any = None,
    kernel_constraint: Any = None, bias_constraint: Any = None, trainable: bool = True,
    name: Any = None, reuse: Any = None,
) -> Any:  # fmt: skip
    """A transposed convolution, which enlarges volumes by `strides`."""
    return applied(convolutional.Conv3DTranspose, **locals())


def separable_conv1d(
    inputs: TensorLike, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
    data_format: str = "channels_last", dilation_rate: Any = 1, depth_multiplier: int = 1,
    activation: Any = None, use_bias: bool = True, depthwise_initializer: Any = None,
    pointwise_initializer: Any = None, bias_initializer: Any = initializers.Zeros,
    depthwise_regularizer: Any = None, pointwise_regularizer: Any = None,
    bias_regularizer: Any = None, activity_regularizer: Any = None,
    depthwise_constraint: Any = None, pointwise_constraint: Any = None, bias_constraint: Any = None,
    trainable: bool = True, name: Any = None, reuse: Any = None,
) -> Any:  # fmt: skip
    """A depthwise convolution of sequences, then a pointwise one."""
    return applied(convolutional.SeparableConv1D, **locals())


def separable_conv2d(
    inputs: TensorLike, filters: int, kernel_size: Any, strides: Any = 1, padding: str = "valid",
    data_format: str = "channels_last", dilation_rate: Any = 1, depth_multiplier: int = 1,
    activation: Any = None, use_bias: bool = True, depthwise_initializer: Any = None,
    pointwise_initializer: Any = None, bias_initializer: Any = initializers.Zeros,
    depthwise_regularizer: Any = None, pointwise_regularizer: Any = None,
    bias_regularizer: Any = None, activity_regularizer: Any = None,
    depthwise_constraint: Any = None, pointwise_constraint: Any = None, bias_constraint: Any = None,
    trainable: bool = True, name: Any = None, reuse: Any = None,
) -> Any:  # fmt: skip
    """A depthwise convolution of images, then a pointwise one."""
    return applied(convolutional.SeparableConv2D, **locals())


def max_pooling1d(
    inputs: TensorLike, pool_size: Any, strides: Any, padding: str = "valid",
    data_format: str = "channels_last", name: Any = None,
) -> Any:  # fmt: skip
    """The largest value of each window over sequences."""
    return applied(convolutional.MaxPooling1D, **locals())


def max_pooling2d(
    inputs: TensorLike, pool_size: Any, strides: Any, padding: str = "valid",
    data_format: str = "channels_last", name: Any = None,
) -> Any:  # fmt: skip
    """The largest value of each window over images."""
    return applied(convolutional.MaxPooling2D, **locals())


def max_pooling3d(
    inputs: TensorLike, pool_size: Any, strides: Any, padding: str = "valid",
    data_format: str = "channels_last", name: Any = None,
) -> Any:  # fmt: skip
    """The largest value of each window over volumes."""
    return applied(convolutional.MaxPooling3D, **locals())


def average_pooling1d(
    inputs: TensorLike, pool_size: Any, strides: Any, padding: str = "valid",
    data_format: str = "channels_last", name: Any = None,
) -> Any:  # fmt: skip
    """The mean of each window over sequences."""
    return applied(convolutional.AveragePooling1D, **locals())


def average_pooling2d(
    inputs: TensorLike, pool_size: Any, strides: Any, padding: str = "valid",
    data_format: str = "channels_last", name: Any = None,
) -> Any:  # fmt: skip
    """The mean of each window over images."""
    return applied(convolutional.AveragePooling2D, **locals())


def average_pooling3d(
    inputs: TensorLike, pool_size: Any, strides: Any, padding: str = "valid",
    data_format: str = "channels_last", name: Any = None,
) -> Any:  # fmt: skip
    """The mean of each window over volumes."""
    return applied(convolutional.AveragePooling3D, **locals())
