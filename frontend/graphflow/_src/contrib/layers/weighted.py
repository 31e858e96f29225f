"""Layers with weights, followed by a bias or a normalizer, and then an activation."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

from graphflow._src.contrib.framework.arguments import add_arg_scope
from graphflow._src.contrib.framework.variables import model_variable
from graphflow._src.contrib.layers import utils
from graphflow._src.contrib.layers.initializers import xavier_initializer
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import TensorLike
from graphflow._src.layers import convolutional as core
from graphflow._src.layers.core import Dense
from graphflow._src.nn import activations
from graphflow._src.nn.embedding import embedding_lookup
from graphflow._src.nn.windows import layout
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import variable_scope

_XAVIER = xavier_initializer()


@dataclass
class _Options:
    """The arguments that end the list of each of these layers."""

    activation_fn: Any
    normalizer_fn: Any
    normalizer_params: Any
    weights_initializer: Any
    weights_regularizer: Any
    biases_initializer: Any
    biases_regularizer: Any
    reuse: Any
    variables_collections: Any
    outputs_collections: Any
    trainable: bool
    scope: Any

    def weights(self, prefix: str = "kernel", initializer: Any = None) -> dict[str, Any]:
        return {
            f"{prefix}_initializer": initializer or self.weights_initializer,
            f"{prefix}_regularizer": self.weights_regularizer,
        }

    def apply(
        self, default_name: str, inputs: TensorLike, kind: Any, *args: Any, **own: Any
    ) -> Any:
        with utils.model_scope(self.scope, default_name, inputs, self.reuse, True) as scope:
            layer = kind(
                *args,
                use_bias=not self.normalizer_fn and self.biases_initializer is not None,
                bias_initializer=self.biases_initializer,
                bias_regularizer=self.biases_regularizer,
                trainable=self.trainable,
                name=scope.name,
                _scope=scope,
                **own,
            )
            y = layer(convert_to_tensor(inputs))
            kinds = (("biases" if v is layer.bias else "weights", v) for v in layer.weights)
            utils.collect_variables(self.variables_collections, kinds)
            if self.normalizer_fn is not None:
                y = self.normalizer_fn(y, **self.normalizer_params or {})
            return utils.finish(y, self.activation_fn, self.outputs_collections, scope.name)


def _channels(data_format: str | None) -> str:
    return "channels_first" if layout(1, data_format) == "NCW" else "channels_last"


def _fully_connected(inputs: TensorLike, num_outputs: int, **rest: Any) -> Any:
    options = _Options(**rest)
    return options.apply("fully_connected", inputs, Dense, num_outputs, **options.weights())


@add_arg_scope
def fully_connected(
    inputs: TensorLike, num_outputs: int, activation_fn: Any = activations.relu,
    normalizer_fn: Any = None, normalizer_params: Any = None, weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None, biases_initializer: Any = initializers.Zeros,
    biases_regularizer: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
) -> Any:  # fmt: skip
    """A dense layer over the last axis."""
    return _fully_connected(**locals())


relu = functools.partial(fully_connected, activation_fn=activations.relu)
relu6 = functools.partial(fully_connected, activation_fn=activations.relu6)
linear = functools.partial(fully_connected, activation_fn=None)


def _convolution(
    inputs: TensorLike, num_outputs: int, kernel_size: Any, stride: Any, padding: str,
    data_format: str | None, rate: Any, conv_dims: int | None, **rest: Any,
) -> Any:  # fmt: skip
    options, x = _Options(**rest), convert_to_tensor(inputs)
    axes = layout(conv_dims or len(x.shape) - 2, data_format)
    kind = (core.Conv1D, core.Conv2D, core.Conv3D)[len(axes) - 3]
    window = num_outputs, kernel_size, stride, padding, _channels(data_format), rate
    return options.apply("Conv", x, kind, *window, **options.weights())


@add_arg_scope
def convolution(
    inputs: TensorLike, num_outputs: int, kernel_size: Any, stride: Any = 1, padding: str = "SAME",
    data_format: str | None = None, rate: Any = 1, activation_fn: Any = activations.relu,
    normalizer_fn: Any = None, normalizer_params: Any = None, weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None, biases_initializer: Any = initializers.Zeros,
    biases_regularizer: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
    conv_dims: int | None = None,
) -> Any:  # fmt: skip
    """A convolution over as many spatial axes as `inputs` has."""
    return _convolution(**locals())


@add_arg_scope
def convolution1d(
    inputs: TensorLike, num_outputs: int, kernel_size: Any, stride: Any = 1, padding: str = "SAME",
    data_format: str | None = None, rate: Any = 1, activation_fn: Any = activations.relu,
    normalizer_fn: Any = None, normalizer_params: Any = None, weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None, biases_initializer: Any = initializers.Zeros,
    biases_regularizer: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
) -> Any:  # fmt: skip
    """A convolution of sequences."""
    return _convolution(conv_dims=1, **locals())


@add_arg_scope
def convolution2d(
    inputs: TensorLike, num_outputs: int, kernel_size: Any, stride: Any = 1, padding: str = "SAME",
    data_format: str | None = None, rate: Any = 1, activation_fn: Any = activations.relu,
    normalizer_fn: Any = None, normalizer_params: Any = None, weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None, biases_initializer: Any = initializers.Zeros,
    biases_regularizer: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
) -> Any:  # fmt: skip
    """A convolution of images."""
    return _convolution(conv_dims=2, **locals())


@add_arg_scope
def convolution3d(
    inputs: TensorLike, num_outputs: int, kernel_size: Any, stride: Any = 1, padding: str = "SAME",
    data_format: str | None = None, rate: Any = 1, activation_fn: Any = activations.relu,
    normalizer_fn: Any = None, normalizer_params: Any = None, weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None, biases_initializer: Any = initializers.Zeros,
    biases_regularizer: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
) -> Any:  # fmt: skip
    """A convolution of volumes."""
    return _convolution(conv_dims=3, **locals())


def _transposed(
    kind: Any, inputs: TensorLike, num_outputs: int, kernel_size: Any, stride: Any, padding: str,
    data_format: str, **rest: Any,
) -> Any:  # fmt: skip
    options = _Options(**rest)
    window = num_outputs, kernel_size, stride, padding, _channels(data_format)
    return options.apply(f"Conv{kind.rank}d_transpose", inputs, kind, *window, **options.weights())


@add_arg_scope
def convolution2d_transpose(
    inputs: TensorLike, num_outputs: int, kernel_size: Any, stride: Any = 1, padding: str = "SAME",
    data_format: str = "NHWC", activation_fn: Any = activations.relu, normalizer_fn: Any = None,
    normalizer_params: Any = None, weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None, biases_initializer: Any = initializers.Zeros,
    biases_regularizer: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
) -> Any:  # fmt: skip
    """A transposed convolution, which enlarges images by `stride`."""
    return _transposed(core.Conv2DTranspose, **locals())


@add_arg_scope
def convolution3d_transpose(
    inputs: TensorLike, num_outputs: int, kernel_size: Any, stride: Any = 1, padding: str = "SAME",
    data_format: str = "NDHWC", activation_fn: Any = activations.relu, normalizer_fn: Any = None,
    normalizer_params: Any = None, weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None, biases_initializer: Any = initializers.Zeros,
    biases_regularizer: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
) -> Any:  # fmt: skip
    """A transposed convolution, which enlarges volumes by `stride`."""
    return _transposed(core.Conv3DTranspose, **locals())


def _separable(
    inputs: TensorLike, num_outputs: int | None, kernel_size: Any, depth_multiplier: int,
    stride: Any, padding: str, data_format: str, rate: Any, pointwise_initializer: Any, **rest: Any,
) -> Any:  # fmt: skip
    options = _Options(**rest)
    window = kernel_size, stride, padding, _channels(data_format), rate, depth_multiplier
    weights = options.weights("depthwise") | options.weights("pointwise", pointwise_initializer)
    return options.apply(
        "SeparableConv2d", inputs, core.SeparableConv2D, num_outputs, *window, **weights
    )


@add_arg_scope
def separable_convolution2d(
    inputs: TensorLike, num_outputs: int | None, kernel_size: Any, depth_multiplier: int = 1,
    stride: Any = 1, padding: str = "SAME", data_format: str = "NHWC", rate: Any = 1,
    activation_fn: Any = activations.relu, normalizer_fn: Any = None, normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER, pointwise_initializer: Any = None,
    weights_regularizer: Any = None, biases_initializer: Any = initializers.Zeros,
    biases_regularizer: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
) -> Any:  # fmt: skip
    """With `num_outputs=None` there is only the depthwise step."""
    return _separable(**locals())


conv1d, conv2d, conv3d = convolution1d, convolution2d, convolution3d
conv2d_transpose, conv3d_transpose = convolution2d_transpose, convolution3d_transpose
separable_conv2d = separable_convolution2d


@add_arg_scope
def bias_add(
    inputs: TensorLike, activation_fn: Any = None, initializer: Any = initializers.Zeros,
    regularizer: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, data_format: str = "NHWC",
    scope: Any = None,
) -> Any:  # fmt: skip
    with variable_scope(scope, "BiasAdd", [inputs], reuse=reuse) as entered:
        x = convert_to_tensor(inputs)
        size = utils.last_dimension(x.shape[:2] if data_format == "NCHW" else x.shape)
        keys = utils.get_variable_collections(variables_collections, "biases")
        biases = model_variable(
            "biases",
            shape=[size],
            dtype=x.dtype,
            initializer=initializer,
            regularizer=regularizer,
            trainable=trainable,
            collections=keys,
        )
        y = activations.bias_add(x, biases, data_format)
        return utils.finish(y, activation_fn, outputs_collections, entered.name)


def embed_sequence(
    ids: TensorLike, vocab_size: int | None = None, embed_dim: int | None = None,
    unique: bool = False, initializer: Any = None, regularizer: Any = None, trainable: bool = True,
    scope: Any = None, reuse: Any = None,
) -> Any:  # fmt: skip
    """`unique` saves only traffic between machines, so it changes nothing here."""
    if not (reuse or (vocab_size and embed_dim)):
        raise ValueError("embed_sequence needs vocab_size and embed_dim, unless it reuses them")
    with variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        shape = [vocab_size, embed_dim]
        table = model_variable(
            "embeddings",
            shape,
            initializer=initializer,
            regularizer=regularizer,
            trainable=trainable,
        )
        return embedding_lookup(table, ids)
