"""Convolutions, followed by a bias or a normalizer, and then an activation."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from graphflow._src.contrib.framework.arguments import add_arg_scope
from graphflow._src.contrib.layers.utils import VariablesCollections
from graphflow._src.contrib.layers.weighted import XAVIER, LayerOptions
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import (
    Activation,
    CollectionKey,
    InitializerLike,
    Regularizer,
    TensorLike,
)
from graphflow._src.layers import convolutional as core
from graphflow._src.layers.typing import Sizes
from graphflow._src.nn import activations
from graphflow._src.nn.windows import layout
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import Reuse, ScopeLike


def _channels(data_format: str | None) -> str:
    return "channels_first" if layout(1, data_format) == "NCW" else "channels_last"


def _convolution(
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Sizes,
    stride: Sizes,
    padding: str,
    data_format: str | None,
    rate: Sizes,
    conv_dims: int | None,
    **rest: Any,
) -> Tensor:
    options, x = LayerOptions(**rest), convert_to_tensor(inputs)
    axes = layout(conv_dims or len(x.shape) - 2, data_format)
    kind = (core.Conv1D, core.Conv2D, core.Conv3D)[len(axes) - 3]
    window = num_outputs, kernel_size, stride, padding, _channels(data_format), rate
    return options.apply("Conv", x, kind, *window, **options.weights())


@add_arg_scope
def convolution(
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Sizes,
    stride: Sizes = 1,
    padding: str = "SAME",
    data_format: str | None = None,
    rate: Sizes = 1,
    activation_fn: Activation | None = activations.relu,
    normalizer_fn: Callable[..., Tensor] | None = None,
    normalizer_params: Mapping[str, object] | None = None,
    weights_initializer: InitializerLike | None = XAVIER,
    weights_regularizer: Regularizer | None = None,
    biases_initializer: InitializerLike | None = initializers.Zeros,
    biases_regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: Iterable[CollectionKey] | None = None,
    trainable: bool = True,
    scope: ScopeLike = None,
    conv_dims: int | None = None,
) -> Tensor:
    """A convolution over as many spatial axes as `inputs` has."""
    return _convolution(**locals())


@add_arg_scope
def convolution1d(
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Sizes,
    stride: Sizes = 1,
    padding: str = "SAME",
    data_format: str | None = None,
    rate: Sizes = 1,
    activation_fn: Activation | None = activations.relu,
    normalizer_fn: Callable[..., Tensor] | None = None,
    normalizer_params: Mapping[str, object] | None = None,
    weights_initializer: InitializerLike | None = XAVIER,
    weights_regularizer: Regularizer | None = None,
    biases_initializer: InitializerLike | None = initializers.Zeros,
    biases_regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: Iterable[CollectionKey] | None = None,
    trainable: bool = True,
    scope: ScopeLike = None,
) -> Tensor:
    """A convolution of sequences."""
    return _convolution(conv_dims=1, **locals())


@add_arg_scope
def convolution2d(
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Sizes,
    stride: Sizes = 1,
    padding: str = "SAME",
    data_format: str | None = None,
    rate: Sizes = 1,
    activation_fn: Activation | None = activations.relu,
    normalizer_fn: Callable[..., Tensor] | None = None,
    normalizer_params: Mapping[str, object] | None = None,
    weights_initializer: InitializerLike | None = XAVIER,
    weights_regularizer: Regularizer | None = None,
    biases_initializer: InitializerLike | None = initializers.Zeros,
    biases_regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: Iterable[CollectionKey] | None = None,
    trainable: bool = True,
    scope: ScopeLike = None,
) -> Tensor:
    """A convolution of images."""
    return _convolution(conv_dims=2, **locals())


@add_arg_scope
def convolution3d(
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Sizes,
    stride: Sizes = 1,
    padding: str = "SAME",
    data_format: str | None = None,
    rate: Sizes = 1,
    activation_fn: Activation | None = activations.relu,
    normalizer_fn: Callable[..., Tensor] | None = None,
    normalizer_params: Mapping[str, object] | None = None,
    weights_initializer: InitializerLike | None = XAVIER,
    weights_regularizer: Regularizer | None = None,
    biases_initializer: InitializerLike | None = initializers.Zeros,
    biases_regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: Iterable[CollectionKey] | None = None,
    trainable: bool = True,
    scope: ScopeLike = None,
) -> Tensor:
    """A convolution of volumes."""
    return _convolution(conv_dims=3, **locals())


def _transposed(
    kind: type[core.Conv2DTranspose | core.Conv3DTranspose],
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Sizes,
    stride: Sizes,
    padding: str,
    data_format: str,
    **rest: Any,
) -> Tensor:
    options = LayerOptions(**rest)
    window = num_outputs, kernel_size, stride, padding, _channels(data_format)
    return options.apply(f"Conv{kind.rank}d_transpose", inputs, kind, *window, **options.weights())


@add_arg_scope
def convolution2d_transpose(
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Sizes,
    stride: Sizes = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    activation_fn: Activation | None = activations.relu,
    normalizer_fn: Callable[..., Tensor] | None = None,
    normalizer_params: Mapping[str, object] | None = None,
    weights_initializer: InitializerLike | None = XAVIER,
    weights_regularizer: Regularizer | None = None,
    biases_initializer: InitializerLike | None = initializers.Zeros,
    biases_regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: Iterable[CollectionKey] | None = None,
    trainable: bool = True,
    scope: ScopeLike = None,
) -> Tensor:
    """A transposed convolution, which enlarges images by `stride`."""
    return _transposed(core.Conv2DTranspose, **locals())


@add_arg_scope
def convolution3d_transpose(
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Sizes,
    stride: Sizes = 1,
    padding: str = "SAME",
    data_format: str = "NDHWC",
    activation_fn: Activation | None = activations.relu,
    normalizer_fn: Callable[..., Tensor] | None = None,
    normalizer_params: Mapping[str, object] | None = None,
    weights_initializer: InitializerLike | None = XAVIER,
    weights_regularizer: Regularizer | None = None,
    biases_initializer: InitializerLike | None = initializers.Zeros,
    biases_regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: Iterable[CollectionKey] | None = None,
    trainable: bool = True,
    scope: ScopeLike = None,
) -> Tensor:
    """A transposed convolution, which enlarges volumes by `stride`."""
    return _transposed(core.Conv3DTranspose, **locals())


def _separable(
    inputs: TensorLike,
    num_outputs: int | None,
    kernel_size: Sizes,
    depth_multiplier: int,
    stride: Sizes,
    padding: str,
    data_format: str,
    rate: Sizes,
    pointwise_initializer: InitializerLike | None,
    **rest: Any,
) -> Tensor:
    options = LayerOptions(**rest)
    window = kernel_size, stride, padding, _channels(data_format), rate, depth_multiplier
    weights = options.weights("depthwise") | options.weights("pointwise", pointwise_initializer)
    return options.apply(
        "SeparableConv2d", inputs, core.SeparableConv2D, num_outputs, *window, **weights
    )


@add_arg_scope
def separable_convolution2d(
    inputs: TensorLike,
    num_outputs: int | None,
    kernel_size: Sizes,
    depth_multiplier: int = 1,
    stride: Sizes = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Sizes = 1,
    activation_fn: Activation | None = activations.relu,
    normalizer_fn: Callable[..., Tensor] | None = None,
    normalizer_params: Mapping[str, object] | None = None,
    weights_initializer: InitializerLike | None = XAVIER,
    pointwise_initializer: InitializerLike | None = None,
    weights_regularizer: Regularizer | None = None,
    biases_initializer: InitializerLike | None = initializers.Zeros,
    biases_regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: Iterable[CollectionKey] | None = None,
    trainable: bool = True,
    scope: ScopeLike = None,
) -> Tensor:
    """A depthwise convolution of images, then a 1x1 convolution unless `num_outputs` is None."""
    return _separable(**locals())
