"""Dense, embedding and normalisation layers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Unpack

from numpy.typing import ArrayLike

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import Size, TensorLike
from graphflow._src.keras import backend as K
from graphflow._src.keras import regularizers
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.objects import Config, Identifier
from graphflow._src.keras.settings import settings
from graphflow._src.keras.typing import BuildOptions, LayerOptions, Masks, NamedOptions
from graphflow._src.layers.core import DenseBase, activated
from graphflow._src.layers.engine import InputSpec
from graphflow._src.layers.normalization import Adjustment, BatchNormalizationBase
from graphflow._src.nn import normalization
from graphflow._src.nn.embedding import embedding_lookup
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow_format.ir import shapes


class Dense(DenseBase, Layer):
    """`activation(inputs @ kernel + bias)`, over the last axis."""

    supports_masking = True

    def __init__(
        self, units: Size, activation: Identifier = None, use_bias: bool = True,
        kernel_initializer: Identifier = "glorot_uniform", bias_initializer: Identifier = "zeros",
        kernel_regularizer: Identifier = None, bias_regularizer: Identifier = None,
        activity_regularizer: Identifier = None, kernel_constraint: Identifier = None,
        bias_constraint: Identifier = None, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self._keep(locals())
        self.units, self.input_spec = int(units), InputSpec(min_ndim=2)

    def call(self, inputs: Tensor) -> Tensor:
        if not K.is_sparse(inputs):
            return super().call(m.cast(inputs, self.kernel.dtype))
        y = K.dot(inputs, self.kernel)
        return activated(self.activation, y if self.bias is None else y + self.bias)


class _EmbeddingOptions(NamedOptions, total=False):
    weights: Sequence[ArrayLike] | None


class Embedding(Layer):
    """Looks up a vector for each index. With `mask_zero`, later layers skip the index 0."""

    def __init__(
        self, input_dim: int, output_dim: int, embeddings_initializer: Identifier = "uniform",
        embeddings_regularizer: Identifier = None, activity_regularizer: Identifier = None,
        embeddings_constraint: Identifier = None, mask_zero: bool = False,
        input_length: int | Sequence[int] | None = None, **kwargs: Unpack[_EmbeddingOptions],
    ) -> None:  # fmt: skip
        kwargs.setdefault(
            "input_shape", input_length if isinstance(input_length, Sequence) else (input_length,)
        )
        kwargs["dtype"] = kwargs.get("dtype") or K.floatx()
        super().__init__(**kwargs)
        self._keep(locals())
        self.input_dim, self.output_dim = int(input_dim), int(output_dim)
        self.supports_masking, self.input_length = mask_zero, input_length

    def build(self, input_shape: TensorShape) -> None:
        self.embeddings = self._parameter("embeddings", [self.input_dim, self.output_dim])
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        is_index = inputs.dtype.name in ("int32", "int64")
        y = embedding_lookup(self.embeddings, inputs if is_index else m.cast(inputs, "int32"))
        declared = TensorShape(
            [None, self.input_length, None] if isinstance(self.input_length, int) else None
        )
        if y.shape.is_compatible_with(declared):
            y.set_shape(declared)
        return y

    def compute_mask(self, inputs: Tensor, mask: Masks = None) -> Tensor | None:
        return m.not_equal(inputs, 0) if self.supports_masking else None


class Masking(Layer):
    """Zeroes the steps whose features all equal `mask_value`, and has later layers skip them."""

    supports_masking = True

    def __init__(self, mask_value: float = 0.0, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.mask_value = mask_value

    def compute_mask(self, inputs: Tensor, mask: Masks = None) -> Tensor:
        return K.any(m.not_equal(inputs, self.mask_value), -1)

    def call(self, inputs: Tensor) -> Tensor:
        return inputs * m.cast(self.compute_mask(inputs)[..., None], inputs.dtype)


class ActivityRegularization(Layer):
    """Passes its input on, and adds a penalty on its size to the loss."""

    supports_masking = True

    def __init__(self, l1: float = 0.0, l2: float = 0.0, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(activity_regularizer=regularizers.L1L2(l1, l2), **kwargs)
        self.l1, self.l2 = l1, l2


class BatchNormalization(BatchNormalizationBase, Layer):
    """Normalises each channel to mean 0 and variance 1, then scales and shifts it.

    Training uses the batch's statistics, even if the layer is frozen, and inference their moving
    averages.
    """

    supports_masking = True

    def __init__(
        self, axis: int | Sequence[int] = -1, momentum: float = 0.99, epsilon: float = 0.001,
        center: bool = True, scale: bool = True, beta_initializer: Identifier = "zeros",
        gamma_initializer: Identifier = "ones", moving_mean_initializer: Identifier = "zeros",
        moving_variance_initializer: Identifier = "ones", beta_regularizer: Identifier = None,
        gamma_regularizer: Identifier = None, beta_constraint: Identifier = None,
        gamma_constraint: Identifier = None, renorm: bool = False,
        renorm_clipping: Mapping[str, float] | None = None, renorm_momentum: float = 0.99,
        fused: bool | None = None, trainable: bool = True, virtual_batch_size: int | None = None,
        adjustment: Adjustment | None = None, name: str | None = None,
        **kwargs: Unpack[BuildOptions],
    ) -> None:  # fmt: skip
        super().__init__(trainable, name, **kwargs)
        self._keep(locals())

    def call(self, inputs: Tensor, training: TensorLike | None = None) -> Tensor:
        return super().call(inputs, K.learning_phase() if training is None else training)

    def _track(self, training: bool | Tensor, x: Tensor, mean: Tensor, variance: Tensor) -> None:
        if not settings.standalone or self.renorm or self.virtual_batch_size:
            super()._track(training, x, mean, variance)
            return
        count = normalization.count_per_channel(x, variance)
        variance *= count / (count - (1 + self.epsilon))
        for average, value in (self.moving_mean, mean), (self.moving_variance, variance):
            value = arrays.reshape(value, average.shape)
            self.add_update(K.moving_average_update(average, value, self.momentum))

    def get_config(self) -> Config:
        """Without the arguments that Keras 2.2 lacks, unless they are in use."""
        unused = ["fused", "adjustment"]
        unused += [] if self.renorm else ["renorm", "renorm_clipping", "renorm_momentum"]
        unused += [] if self.virtual_batch_size else ["virtual_batch_size"]
        if self.adjustment is not None:
            raise ValueError(f"Layer {self.name} cannot be saved, since its adjustment is code")
        return {name: x for name, x in super().get_config().items() if name not in unused}


class LayerNormalization(Layer):
    """Normalises each example along `axis` to mean 0 and variance 1, then scales and shifts it."""

    supports_masking = True
    axis: int | Sequence[int]
    epsilon: float
    center: bool
    scale: bool

    def __init__(
        self, axis: int | Sequence[int] = -1, epsilon: float = 0.001, center: bool = True,
        scale: bool = True, beta_initializer: Identifier = "zeros",
        gamma_initializer: Identifier = "ones", beta_regularizer: Identifier = None,
        gamma_regularizer: Identifier = None, beta_constraint: Identifier = None,
        gamma_constraint: Identifier = None, trainable: bool = True, name: str | None = None,
        **kwargs: Unpack[BuildOptions],
    ) -> None:  # fmt: skip
        super().__init__(trainable, name, **kwargs)
        self._keep(locals())

    def build(self, input_shape: TensorShape) -> None:
        given, rank = (
            self.axis if isinstance(self.axis, Sequence) else [self.axis],
            len(input_shape),
        )
        self.axis = [shapes.axis_index(axis, rank) for axis in given]
        sizes = {axis: self._known_size(input_shape, axis) for axis in self.axis}
        self._broadcast_shape = [sizes.get(axis, 1) for axis in range(rank)]
        self.gamma = self._parameter("gamma", list(sizes.values())) if self.scale else None
        self.beta = self._parameter("beta", list(sizes.values())) if self.center else None
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        mean, variance = normalization.moments(inputs, self.axis, keep_dims=True)
        offset, scale = (
            v if v is None else arrays.reshape(v, self._broadcast_shape)
            for v in (self.beta, self.gamma)
        )
        return normalization.batch_normalization(
            inputs, mean, variance, offset, scale, self.epsilon
        )
