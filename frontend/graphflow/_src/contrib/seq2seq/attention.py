"""Attention over a memory of shape [batch, time, depth]."""

from __future__ import annotations

import math
from collections.abc import Callable

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.layers.core import Dense
from graphflow._src.nn.activations import softmax
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import one_hot, sequence_mask, where_v2
from graphflow._src.ops.linalg import matmul
from graphflow._src.ops.reductions import argmax, reduce_sum
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import get_variable, variable_scope

# From scores to the weights of the memory's steps.
_ProbabilityFn = Callable[[Tensor], Tensor]
# From the keys and the values to those that are used instead.
_KeyValueFn = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


def hardmax(logits: TensorLike, name: str | None = None) -> Tensor:
    """A one-hot vector at the largest element along the last axis."""
    x = convert_to_tensor(logits)
    return one_hot(argmax(x, -1), arrays.dimension(x, -1), dtype=x.dtype, name=name)


class AttentionMechanism:
    """`mechanism(query, state)` gives the weight of each step of the memory, and its next state."""

    _SCOPE = "attention"  # of the variables that `_scores` makes

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        lengths: TensorLike | None,
        probability_fn: Callable[[Tensor], Tensor] | None,
        score_mask_value: TensorLike | None,
        dtype: DTypeLike | None,
        custom_key_value_fn: _KeyValueFn | None,
    ) -> None:
        values = convert_to_tensor(memory, dtype)
        if values.shape.rank != 3 or values.shape[2].value is None:
            raise ValueError(f"memory must be [batch, time, depth], of a known depth: {values!r}")
        self.dtype, self._num_units = values.dtype, num_units
        self.batch_size = arrays.dimension(values, 0)
        self.alignments_size = self.state_size = arrays.dimension(values, 1)
        self._mask = None if lengths is None else sequence_mask(lengths, self.alignments_size)
        if self._mask is not None:
            values *= m.cast(self._mask, self.dtype)[:, :, None]
        self.memory_layer = Dense(num_units, use_bias=False, name="memory_layer")
        self.keys, self.values = self.memory_layer(values), values
        if custom_key_value_fn is not None:
            self.keys, self.values = custom_key_value_fn(self.keys, self.values)
        self._keys, self._values = self.keys, self.values
        self._probabilities = probability_fn or softmax
        self._masked_score = -math.inf if score_mask_value is None else score_mask_value

    def initial_alignments(self, batch_size: TensorLike, dtype: DTypeLike) -> Tensor:
        """Zero weights for all steps of the memory."""
        return arrays.zeros([batch_size, self.alignments_size], dtype)

    def initial_state(self, batch_size: TensorLike, dtype: DTypeLike) -> Tensor:
        return self.initial_alignments(batch_size, dtype)

    def _scores(self, query: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")

    def _weights(self, scores: Tensor, previous: Tensor) -> Tensor:
        return self._probabilities(scores)

    def _probability_fn(self, scores: Tensor, previous: Tensor) -> Tensor:
        """The alignments, from unmasked scores. Subclasses in programs call it by this name."""
        if self._mask is not None:
            scores = where_v2(self._mask, scores, self._masked_score)
        return self._weights(scores, previous)

    def __call__(self, query: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        with variable_scope(None, self._SCOPE, [query]):
            scores = self._scores(query)
        alignments = self._probability_fn(scores, state)
        return alignments, alignments


class LuongAttention(AttentionMechanism):
    """Multiplicative attention: the score is the dot product of the query and a key."""

    _SCOPE = "luong_attention"

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike | None = None,
        scale: bool = False,
        probability_fn: _ProbabilityFn | None = None,
        score_mask_value: TensorLike | None = None,
        dtype: DTypeLike | None = None,
        custom_key_value_fn: _KeyValueFn | None = None,
        name: str = "LuongAttention",
    ) -> None:
        rest = probability_fn, score_mask_value, dtype, custom_key_value_fn
        super().__init__(num_units, memory, memory_sequence_length, *rest)
        self._scale = scale

    def _scores(self, query: Tensor) -> Tensor:
        if not query.shape[-1].is_compatible_with(self.keys.shape[-1]):
            raise ValueError(
                f"num_units must be the width of the query, which is {query.shape[-1]}"
            )
        scores = matmul(query[:, None], self.keys, transpose_b=True)[:, 0]
        if self._scale:
            scores *= get_variable("attention_g", (), self.dtype, initializers.ones)
        return scores


class BahdanauAttention(AttentionMechanism):
    """Additive attention: the score is `v . tanh(query_layer(query) + key)`."""

    _SCOPE = "bahdanau_attention"

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike | None = None,
        normalize: bool = False,
        probability_fn: _ProbabilityFn | None = None,
        score_mask_value: TensorLike | None = None,
        dtype: DTypeLike | None = None,
        custom_key_value_fn: _KeyValueFn | None = None,
        name: str = "BahdanauAttention",
    ) -> None:
        rest = probability_fn, score_mask_value, dtype, custom_key_value_fn
        super().__init__(num_units, memory, memory_sequence_length, *rest)
        self.query_layer = Dense(num_units, use_bias=False, name="query_layer")
        self._normalize = normalize

    def _scores(self, query: Tensor) -> Tensor:
        units, dtype = self._num_units, self.dtype
        sums = self.keys + self.query_layer(query)[:, None]
        v: Operand = get_variable("attention_v", [units], dtype)
        if self._normalize:
            gain = get_variable("attention_g", (), dtype, initializers.constant(units**-0.5))
            sums += get_variable("attention_b", [units], dtype, initializers.zeros)
            v = gain * v * m.rsqrt(reduce_sum(m.square(v)))
        return reduce_sum(v * m.tanh(sums), 2)
