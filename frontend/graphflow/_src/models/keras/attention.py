"""EinsumDense, and the attention layers of TensorFlow 2 and Keras 3."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Unpack

from graphflow._src.core import nest
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.keras import activations
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.engine.nodes import mask_of
from graphflow._src.keras.layers import attention
from graphflow._src.keras.objects import Identifier
from graphflow._src.keras.typing import LayerOptions, Masks, Tensors
from graphflow._src.nn.activations import softmax
from graphflow._src.ops import elementwise as m
from graphflow._src.ops import linalg
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.reductions import reduce_logsumexp
from graphflow_format.ir import shapes

Axes = int | Sequence[int]


def masked_softmax(x: Tensor, axes: Axes, mask: Tensor | None, zeroes: bool) -> Tensor:
    """Where all is masked, the result is uniform unless it `zeroes` what is masked."""
    mask = mask if mask is None else m.cast(mask, "bool")
    x = x if mask is None else where_v2(mask, x, -attention.EXCLUDED)
    first, *others = nest.flatten(axes)
    y = m.exp(x - reduce_logsumexp(x, axes, True)) if others else softmax(x, first)
    return where_v2(mask, y, 0) if zeroes and mask is not None else y


class Softmax(Layer):
    supports_masking = True

    def __init__(
        self, axis: Axes = -1, zeroes: bool = False, **kwargs: Unpack[LayerOptions]
    ) -> None:
        super().__init__(**kwargs)
        self.axis, self.zeroes = axis, zeroes

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return masked_softmax(inputs, self.axis, mask, self.zeroes)


class EinsumDense(Layer):
    """A product with a kernel by an equation. `output_shape` lacks the batch axis and any "..."."""

    def __init__(
        self, equation: str, output_shape: int | Sequence[int | None],
        activation: Identifier = None, bias_axes: str | None = None, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self.equation, self.sizes = equation.replace(" ", ""), nest.flatten(output_shape)
        self.activation, self.bias_axes = activations.get(activation), bias_axes or ""

    def build(self, input_shape: TensorShape) -> None:
        given, kernel, result = self.equation.replace("->", ",").split(",")
        letters, wanted = given.strip("."), result.strip(".")
        trailing = len(input_shape) - len(letters) if given.endswith("...") else 0
        sizes = dict(zip(letters[::-1], input_shape.as_list()[::-1][trailing:], strict=False))
        sizes |= {k: n for k, n in zip(wanted[::-1], self.sizes[::-1], strict=False) if n}
        self.kernel = self.add_weight("kernel", [sizes[k] for k in kernel], initializer="zeros")
        self.bias = None
        if self.bias_axes:
            spanned = wanted[min(map(wanted.index, self.bias_axes)) :]
            shape = [sizes[k] if k in self.bias_axes else 1 for k in spanned] + [1] * trailing
            self.bias = self.add_weight("bias", shape, initializer="zeros")

    def call(self, inputs: Tensor) -> Tensor:
        y = linalg.einsum(self.equation, inputs, self.kernel)
        return self.activation(y if self.bias is None else y + self.bias)


class MultiHeadAttention(Layer):
    """It looks at the masks of its inputs from version 2.10 on, and from 3.8 takes them away."""

    def __init__(
        self, num_heads: int, key_dim: int, value_dim: int | None = None, use_bias: bool = True,
        output_shape: Axes | None = None, attention_axes: Axes | None = None,
        dropout: float = 0.0, version: tuple[int, ...] = (2, 10),
        **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self.key_dim, self.use_bias, self.dropout = key_dim, use_bias, dropout
        self.sizes, self.attention_axes = output_shape, attention_axes
        self.version, self.supports_masking = version, version >= (2, 10)
        depths = {"query": key_dim, "key": key_dim, "value": value_dim or key_dim}
        self.query_dense, self.key_dense, self.value_dense = (
            self._projection(name, "...c,chd->...hd", [num_heads, depth])
            for name, depth in depths.items()
        )

    def _projection(self, name: str, equation: str, sizes: Sequence[int]) -> EinsumDense:
        bias_axes = equation.rpartition(".")[2] if self.use_bias else None
        return EinsumDense(equation, sizes, None, bias_axes, name=name, dtype=self.dtype)

    def build(self, input_shape: TensorShape) -> None:
        sizes = nest.flatten(self.sizes or self._known_size(input_shape, -1))
        made = "opqrstu"[: len(sizes)]
        self.output_dense = self._projection(
            "attention_output", f"...hd,hd{made}->...{made}", sizes
        )

    def call(
        self, inputs: Tensor, value: Tensor, key: Tensor | None = None,
        attention_mask: Tensor | None = None, return_attention_scores: bool = False,
        use_causal_mask: bool = False, query_mask: Tensor | None = None,
        value_mask: Tensor | None = None, key_mask: Tensor | None = None,
    ) -> Tensors:  # fmt: skip
        key, rank = value if key is None else key, len(inputs.shape)
        given = range(1, rank - 1) if self.attention_axes is None else self.attention_axes
        axes = [shapes.axis_index(x, rank) for x in ([given] if isinstance(given, int) else given)]
        rows = "abcefg"[: rank - 1]
        columns = "".join("ijklmn"[at] if at in axes else x for at, x in enumerate(rows))
        shared = "".join(x for x in rows if x in columns)
        pairs = shared + "h" + "".join(side[at] for side in (rows, columns) for at in axes)

        query = self.query_dense(inputs) / math.sqrt(self.key_dim)
        scores = linalg.einsum(f"{rows}hd,{columns}hd->{pairs}", query, self.key_dense(key))
        masks = [] if attention_mask is None else [m.cast(attention_mask, "bool")]
        masks += [attention.causal_mask(scores)[None]] if use_causal_mask else []
        for x, own, axis in (inputs, query_mask, -1), (value, value_mask, -2), (key, key_mask, -2):
            if self.supports_masking and (own := mask_of(x) if own is None else own) is not None:
                masks.append(K.expand_dims(m.cast(own, "bool"), axis))
        for x in (inputs, value, key) if self.version >= (3, 8) else ():
            vars(x)["_keras_mask"] = None
        seen = functools.reduce(m.logical_and, masks) if masks else None
        while seen is not None and len(seen.shape) < len(pairs):
            seen = K.expand_dims(seen, -2 * len(axes) - 1)
        # Keras 3 has a fused path, which does not zero.
        zeroes = self.version >= (3, 10) and (
            self.dropout > 0 or return_attention_scores or rank != 3
        )
        weights = masked_softmax(scores, list(range(-len(axes), 0)), seen, zeroes)
        mixed = linalg.einsum(f"{pairs},{columns}hd->{rows}hd", weights, self.value_dense(value))
        y: Tensor = self.output_dense(mixed)
        return [y, weights] if return_attention_scores else y


class _LaterAttention(attention.BaseAttention):
    def __init__(
        self, use_scale: bool, causal: bool = False, score_mode: str = "dot", zeroes: bool = False,
        **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        attention.BaseAttention.__init__(self, use_scale, causal, **kwargs)
        self.score_mode, self.zeroes = score_mode, zeroes

    def call(
        self, inputs: Sequence[Tensor], mask: Sequence[Tensor | None] | None = None,
        return_attention_scores: bool = False, use_causal_mask: bool = False,
    ) -> Tensors:  # fmt: skip
        y, weights = self._attended(inputs, mask, self.causal or use_causal_mask)
        return [y, weights] if return_attention_scores else y

    def _weights(self, scores: Tensor, seen: Tensor | None) -> Tensor:
        return masked_softmax(scores, -1, seen, self.zeroes)

    def compute_mask(self, inputs: Tensors, mask: Masks = None) -> Masks:
        return nest.flatten(mask)[:1]


class Attention(_LaterAttention, attention.Attention):
    def build(self, input_shape: Sequence[TensorShape]) -> None:
        super().build(input_shape)
        if self.score_mode != "dot":
            self.gain = self.add_weight("concat_score_weight", initializer="ones")

    def _scores(self, query: Tensor, key: Tensor) -> Tensor:
        if self.score_mode == "dot":
            return super()._scores(query, key)
        sums = query[..., None, :] + key[..., None, :, :]
        return self.gain * K.sum(m.tanh(sums if self.scale is None else self.scale * sums), -1)


class AdditiveAttention(_LaterAttention, attention.AdditiveAttention):
    pass
