"""Attention layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.typing import LayerOptions, Masks, Tensors
from graphflow._src.nn.activations import softmax
from graphflow._src.ops import arrays, linalg
from graphflow._src.ops import elementwise as m

EXCLUDED = 1e9  # taken off the score of a key that is not to be seen


def causal_mask(scores: Tensor) -> Tensor:
    """True where a key does not come after its query."""
    rows, columns = (arrays.range(K.shape(scores)[axis]) for axis in (-2, -1))
    return rows[:, None] >= columns


class BaseAttention(Layer):
    """Takes [query, value] or [query, value, key], and masks for the first two."""

    supports_masking = True

    def __init__(self, use_scale: bool, causal: bool, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.use_scale, self.causal = use_scale, causal

    def _scores(self, query: Tensor, key: Tensor) -> Tensor:
        raise NotImplementedError

    def _weights(self, scores: Tensor, seen: Tensor | None) -> Tensor:
        return softmax(scores if seen is None else scores - EXCLUDED * m.cast(~seen, scores.dtype))

    def _attended(
        self, inputs: Sequence[Tensor], mask: Sequence[Tensor | None] | None, causal: bool
    ) -> tuple[Tensor, Tensor]:
        """The result, and the weight of each key for each query."""
        if not isinstance(inputs, (list, tuple)) or len(inputs) not in (2, 3):
            raise ValueError(f"Layer {self.name} takes [query, value] or [query, value, key]")
        query_mask, value_mask, *_ = mask or (None, None)
        scores = self._scores(inputs[0], inputs[-1])
        seen = None if value_mask is None else value_mask[..., None, :]
        if causal:
            seen = causal_mask(scores) & (True if seen is None else seen)
        weights = self._weights(scores, seen)
        y = linalg.matmul(weights, inputs[1])
        return y if query_mask is None else y * m.cast(query_mask[..., None], y.dtype), weights

    def call(
        self, inputs: Sequence[Tensor], mask: Sequence[Tensor | None] | None = None
    ) -> Tensors:
        return self._attended(inputs, mask, self.causal)[0]

    def compute_mask(self, inputs: Tensors, mask: Masks = None) -> Masks:
        return mask[0] if isinstance(mask, Sequence) else None


class Attention(BaseAttention):
    """Luong's attention, which scores a key by its product with the query."""

    def __init__(
        self, use_scale: bool = False, *, causal: bool = False, **kwargs: Unpack[LayerOptions]
    ) -> None:
        super().__init__(use_scale, causal, **kwargs)

    def build(self, input_shape: Sequence[TensorShape]) -> None:
        self.scale = self.add_weight("scale", initializer="ones") if self.use_scale else None
        self.built = True

    def _scores(self, query: Tensor, key: Tensor) -> Tensor:
        scores = linalg.matmul(query, key, transpose_b=True)
        return scores if self.scale is None else scores * self.scale


class AdditiveAttention(BaseAttention):
    """Bahdanau's attention, which scores a key by the sum of `tanh(query + key)`."""

    def __init__(
        self, use_scale: bool = True, *, causal: bool = False, **kwargs: Unpack[LayerOptions]
    ) -> None:
        super().__init__(use_scale, causal, **kwargs)

    def build(self, input_shape: Sequence[TensorShape]) -> None:
        self.scale = self.add_weight("scale", [input_shape[1][-1]]) if self.use_scale else None
        self.built = True

    def _scores(self, query: Tensor, key: Tensor) -> Tensor:
        terms = m.tanh(query[..., None, :] + key[..., None, :, :])
        return K.sum(terms if self.scale is None else terms * self.scale, -1)
