"""Dense layers, biases and embeddings, and the options of all layers that have weights."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from graphflow._src.contrib.framework.arguments import add_arg_scope
from graphflow._src.contrib.framework.variables import model_variable
from graphflow._src.contrib.layers import utils
from graphflow._src.contrib.layers.initializers import xavier_initializer
from graphflow._src.contrib.layers.sparse import dense_to_sparse
from graphflow._src.contrib.layers.utils import VariablesCollections
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import (
    Activation,
    CollectionKey,
    InitializerLike,
    Regularizer,
    TensorLike,
)
from graphflow._src.layers.base import Layer
from graphflow._src.layers.core import Dense
from graphflow._src.nn import activations
from graphflow._src.nn.embedding import embedding_lookup, safe_embedding_lookup_sparse
from graphflow._src.ops.reductions import reduce_mean
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import Reuse, ScopeLike, variable_scope

XAVIER = xavier_initializer()


@dataclass
class LayerOptions:
    """The arguments that dense and convolutional layers share."""

    activation_fn: Activation | None
    normalizer_fn: Callable[..., Tensor] | None
    normalizer_params: Mapping[str, object] | None
    weights_initializer: InitializerLike | None
    weights_regularizer: Regularizer | None
    biases_initializer: InitializerLike | None
    biases_regularizer: Regularizer | None
    reuse: Reuse
    variables_collections: VariablesCollections | None
    outputs_collections: Iterable[CollectionKey] | None
    trainable: bool
    scope: ScopeLike

    def weights(
        self, prefix: str = "kernel", initializer: InitializerLike | None = None
    ) -> dict[str, object]:
        """The arguments with which a layer of tf.layers makes the variable `prefix`."""
        return {
            f"{prefix}_initializer": initializer or self.weights_initializer,
            f"{prefix}_regularizer": self.weights_regularizer,
        }

    def apply(
        self,
        default_name: str,
        inputs: TensorLike,
        kind: Callable[..., Layer],
        *args: object,
        **arguments: object,
    ) -> Tensor:
        """Make a layer of the class `kind`, and apply it, the normalizer and the activation."""
        with utils.model_scope(self.scope, default_name, inputs, self.reuse, renamed=True) as scope:
            layer = kind(
                *args,
                use_bias=not self.normalizer_fn and self.biases_initializer is not None,
                bias_initializer=self.biases_initializer,
                bias_regularizer=self.biases_regularizer,
                trainable=self.trainable,
                name=scope.name,
                _scope=scope,
                **arguments,
            )
            y = layer(convert_to_tensor(inputs))
            bias = getattr(layer, "bias", None)
            kinds = (("biases" if v is bias else "weights", v) for v in layer.weights)
            utils.collect_variables(self.variables_collections, kinds)
            if self.normalizer_fn is not None:
                y = self.normalizer_fn(y, **self.normalizer_params or {})
            return utils.finish(y, self.activation_fn, self.outputs_collections, scope.name)


def _fully_connected(inputs: TensorLike, num_outputs: int, **rest: Any) -> Tensor:
    options = LayerOptions(**rest)
    return options.apply("fully_connected", inputs, Dense, num_outputs, **options.weights())


@add_arg_scope
def fully_connected(
    inputs: TensorLike,
    num_outputs: int,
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
    """A dense layer over the last axis, then a bias or `normalizer_fn`, then `activation_fn`."""
    return _fully_connected(**locals())


def _activated_by(
    activation_fn: Activation | None,
    inputs: TensorLike,
    num_outputs: int | None,
    options: dict[str, Any],
) -> Tensor:
    """Only the arguments given are passed on, so that an `arg_scope` may supply the others."""
    if num_outputs is not None:
        options["num_outputs"] = num_outputs
    options.setdefault("activation_fn", activation_fn)
    return fully_connected(inputs, **options)


def relu(inputs: TensorLike, num_outputs: int | None = None, **kwargs: object) -> Tensor:
    """`fully_connected` with a ReLU, whatever `activation_fn` an `arg_scope` has."""
    return _activated_by(activations.relu, inputs, num_outputs, kwargs)


def relu6(inputs: TensorLike, num_outputs: int | None = None, **kwargs: object) -> Tensor:
    """`fully_connected` with a ReLU capped at 6, whatever `activation_fn` an `arg_scope` has."""
    return _activated_by(activations.relu6, inputs, num_outputs, kwargs)


def linear(inputs: TensorLike, num_outputs: int | None = None, **kwargs: object) -> Tensor:
    """`fully_connected` with no activation, whatever `activation_fn` an `arg_scope` has."""
    return _activated_by(None, inputs, num_outputs, kwargs)


def elu(inputs: TensorLike, num_outputs: int | None = None, **kwargs: object) -> Tensor:
    """`fully_connected` with an ELU, whatever `activation_fn` an `arg_scope` has."""
    return _activated_by(activations.elu, inputs, num_outputs, kwargs)


@add_arg_scope
def bias_add(
    inputs: TensorLike,
    activation_fn: Activation | None = None,
    initializer: InitializerLike = initializers.Zeros,
    regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: Iterable[CollectionKey] | None = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: ScopeLike = None,
) -> Tensor:
    """Add a trainable bias to each channel."""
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
    ids: TensorLike,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = True,
    scope: ScopeLike = None,
    reuse: Reuse = None,
) -> Tensor:
    """Look up `ids` in a trainable matrix of `vocab_size` rows and `embed_dim` columns.

    `unique` saves only traffic between machines, so it changes nothing here.
    """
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


def bow_encoder(
    ids: TensorLike | SparseTensor,
    vocab_size: int,
    embed_dim: int,
    sparse_lookup: bool = True,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = True,
    scope: ScopeLike = None,
    reuse: Reuse = None,
) -> Tensor:
    """The mean embedding of each row of ids. With `sparse_lookup`, 0 is padding in a dense row."""
    if not (vocab_size and embed_dim):
        raise ValueError("bow_encoder needs vocab_size and embed_dim")
    with variable_scope(scope, "bow_encoder", [ids], reuse=reuse):
        shape = [vocab_size, embed_dim]
        table = model_variable("embeddings", shape, "float32", initializer, regularizer, trainable)
        if sparse_lookup:
            bags = ids if isinstance(ids, SparseTensor) else dense_to_sparse(ids)
            return safe_embedding_lookup_sparse(table, bags, default_id=0)
        if isinstance(ids, SparseTensor):
            raise TypeError("Sparse ids need sparse_lookup=True")
        return reduce_mean(embedding_lookup(table, ids), 1)
