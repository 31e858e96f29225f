"""Pooling layers."""

from __future__ import annotations

from typing import ClassVar, Unpack

from graphflow._src.core.tensor import Tensor
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.arguments import data_format_of
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.typing import LayerOptions
from graphflow._src.layers.engine import InputSpec
from graphflow._src.layers.typing import Sizes
from graphflow._src.layers.windows import PoolingBase
from graphflow._src.ops.elementwise import cast


class _Pooling(PoolingBase, Layer):
    def __init__(
        self, pool_size: Sizes = 2, strides: Sizes | None = None, padding: str = "valid",
        data_format: str | None = None, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        strides = pool_size if strides is None else strides
        self._set_window(pool_size, strides, padding, data_format_of(data_format, self.rank))


class _GlobalPooling(Layer):
    rank: ClassVar[int]
    op_type: ClassVar[str]

    def __init__(self, data_format: str | None = None, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.data_format = data_format_of(data_format, self.rank)
        self.input_spec = InputSpec(ndim=self.rank + 2)

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        axes = list(K.spatial_axes(self.rank, self.data_format))
        if self.op_type == "MaxPool":
            return K.max(inputs, axes)
        if mask is None or self.rank > 1:
            return K.mean(inputs, axes)
        counted = K.expand_dims(cast(mask, inputs.dtype), 3 - axes[0])
        return K.sum(inputs * counted, axes) / K.sum(counted, axes)


class MaxPooling1D(_Pooling):
    """The largest value of each window over sequences."""

    rank, op_type = 1, "MaxPool"


class MaxPooling2D(_Pooling):
    """The largest value of each window over images."""

    rank, op_type = 2, "MaxPool"


class MaxPooling3D(_Pooling):
    """The largest value of each window over volumes."""

    rank, op_type = 3, "MaxPool"


class AveragePooling1D(_Pooling):
    """The mean of each window over sequences."""

    rank, op_type = 1, "AvgPool"


class AveragePooling2D(_Pooling):
    """The mean of each window over images."""

    rank, op_type = 2, "AvgPool"


class AveragePooling3D(_Pooling):
    """The mean of each window over volumes."""

    rank, op_type = 3, "AvgPool"


class GlobalMaxPooling1D(_GlobalPooling):
    """The largest value of each channel of sequences."""

    rank, op_type = 1, "MaxPool"


class GlobalMaxPooling2D(_GlobalPooling):
    """The largest value of each channel of images."""

    rank, op_type = 2, "MaxPool"


class GlobalMaxPooling3D(_GlobalPooling):
    """The largest value of each channel of volumes."""

    rank, op_type = 3, "MaxPool"


class GlobalAveragePooling1D(_GlobalPooling):
    """The mean of each channel of sequences, without the masked steps."""

    rank, op_type = 1, "AvgPool"


class GlobalAveragePooling2D(_GlobalPooling):
    """The mean of each channel of images."""

    rank, op_type = 2, "AvgPool"


class GlobalAveragePooling3D(_GlobalPooling):
    """The mean of each channel of volumes."""

    rank, op_type = 3, "AvgPool"


MaxPool1D = MaxPooling1D
MaxPool2D = MaxPooling2D
MaxPool3D = MaxPooling3D
AvgPool1D = AveragePooling1D
AvgPool2D = AveragePooling2D
AvgPool3D = AveragePooling3D
GlobalMaxPool1D = GlobalMaxPooling1D
GlobalMaxPool2D = GlobalMaxPooling2D
GlobalMaxPool3D = GlobalMaxPooling3D
GlobalAvgPool1D = GlobalAveragePooling1D
GlobalAvgPool2D = GlobalAveragePooling2D
GlobalAvgPool3D = GlobalAveragePooling3D
