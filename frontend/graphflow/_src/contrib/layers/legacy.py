"""The dense layer of TensorFlow 0.x, which fills WEIGHTS, BIASES and ACTIVATIONS."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict, Unpack

from graphflow._src.contrib.layers import utils
from graphflow._src.contrib.layers.weighted import XAVIER
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import GraphKeys, add_to_collections
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import (
    Activation,
    CollectionKey,
    InitializerLike,
    Regularizer,
    TensorLike,
)
from graphflow._src.layers.core import activated
from graphflow._src.nn.activations import bias_add, relu
from graphflow._src.ops.linalg import matmul, tensordot
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import ScopeLike, get_variable, variable_scope
from graphflow._src.variables.variable import Variable

_Keys = Iterable[CollectionKey] | None


def legacy_fully_connected(
    x: TensorLike,
    num_output_units: int,
    activation_fn: Activation | None = None,
    weight_init: InitializerLike | None = XAVIER,
    bias_init: InitializerLike | None = initializers.Zeros,
    name: ScopeLike = None,
    weight_collections: _Keys = (GraphKeys.WEIGHTS,),
    bias_collections: _Keys = (GraphKeys.BIASES,),
    output_collections: _Keys = (GraphKeys.ACTIVATIONS,),
    trainable: bool = True,
    weight_regularizer: Regularizer | None = None,
    bias_regularizer: Regularizer | None = None,
) -> Tensor:
    """A dense layer over the last axis. It has no bias if `bias_init` is None."""

    def variable(
        label: str,
        shape: list[int],
        initializer: InitializerLike | None,
        regularizer: Regularizer | None,
        keys: _Keys,
    ) -> Variable:
        joined = list(dict.fromkeys([*(keys or ()), GraphKeys.GLOBAL_VARIABLES]))
        return get_variable(label, shape, inputs.dtype, initializer, regularizer, trainable, joined)

    with variable_scope(name, "fully_connected", [x]):
        inputs = convert_to_tensor(x)
        shape = [utils.last_dimension(inputs.shape, min_rank=2), num_output_units]
        weights = variable("weights", shape, weight_init, weight_regularizer, weight_collections)
        y = matmul(inputs, weights) if inputs.shape.rank == 2 else tensordot(inputs, weights, 1)
        if bias_init is not None:
            y = bias_add(
                y, variable("bias", shape[1:], bias_init, bias_regularizer, bias_collections)
            )
        y = activated(activation_fn, y)
    add_to_collections(output_collections or (), y)
    return y


class _Keywords(TypedDict, total=False):
    weight_init: InitializerLike | None
    bias_init: InitializerLike | None
    name: ScopeLike
    weight_collections: _Keys
    bias_collections: _Keys
    output_collections: _Keys
    trainable: bool
    weight_regularizer: Regularizer | None
    bias_regularizer: Regularizer | None


def legacy_relu(x: TensorLike, num_output_units: int, **kwargs: Unpack[_Keywords]) -> Tensor:
    """`legacy_fully_connected` with a ReLU."""
    return legacy_fully_connected(x, num_output_units, relu, **kwargs)


def legacy_linear(x: TensorLike, num_output_units: int, **kwargs: Unpack[_Keywords]) -> Tensor:
    """`legacy_fully_connected` with no activation."""
    return legacy_fully_connected(x, num_output_units, None, **kwargs)
