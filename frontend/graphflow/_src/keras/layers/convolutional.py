"""Convolution layers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Unpack

import numpy as np

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.arguments import data_format_of
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.objects import Config, Identifier
from graphflow._src.keras.settings import settings
from graphflow._src.keras.typing import LayerOptions
from graphflow._src.layers.core import activated
from graphflow._src.layers.typing import Sizes
from graphflow._src.layers.windows import (
    ConvBase,
    ConvTransposeBase,
    SeparableConvBase,
    SlidingBase,
)


class Sliding(SlidingBase, Layer):
    def _take(self, given: Config) -> None:
        self._keep(given | {"data_format": data_format_of(given["data_format"], self.rank)})
        self._check_window()


class _Conv(ConvBase, Sliding):
    def __init__(
        self, filters: int, kernel_size: Sizes, strides: Sizes = 1, padding: str = "valid",
        data_format: str | None = None, dilation_rate: Sizes = 1, activation: Identifier = None,
        use_bias: bool = True, kernel_initializer: Identifier = "glorot_uniform",
        bias_initializer: Identifier = "zeros", kernel_regularizer: Identifier = None,
        bias_regularizer: Identifier = None, activity_regularizer: Identifier = None,
        kernel_constraint: Identifier = None, bias_constraint: Identifier = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self._take(locals())


class _ConvTranspose(ConvTransposeBase, Sliding):
    def __init__(
        self, filters: int, kernel_size: Sizes, strides: Sizes = 1, padding: str = "valid",
        output_padding: Sizes | None = None, data_format: str | None = None,
        dilation_rate: Sizes = 1, activation: Identifier = None, use_bias: bool = True,
        kernel_initializer: Identifier = "glorot_uniform", bias_initializer: Identifier = "zeros",
        kernel_regularizer: Identifier = None, bias_regularizer: Identifier = None,
        activity_regularizer: Identifier = None, kernel_constraint: Identifier = None,
        bias_constraint: Identifier = None, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self._take(locals())


class _SeparableConv(SeparableConvBase, Sliding):
    def __init__(
        self, filters: int, kernel_size: Sizes, strides: Sizes = 1, padding: str = "valid",
        data_format: str | None = None, dilation_rate: Sizes = 1, depth_multiplier: int = 1,
        activation: Identifier = None, use_bias: bool = True,
        depthwise_initializer: Identifier = "glorot_uniform",
        pointwise_initializer: Identifier = "glorot_uniform",
        bias_initializer: Identifier = "zeros",
        depthwise_regularizer: Identifier = None, pointwise_regularizer: Identifier = None,
        bias_regularizer: Identifier = None, activity_regularizer: Identifier = None,
        depthwise_constraint: Identifier = None, pointwise_constraint: Identifier = None,
        bias_constraint: Identifier = None, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**_without_kernel(kwargs))
        self._take(locals())


def _without_kernel(kwargs: Mapping[str, object]) -> Config:
    """Keras takes, and writes, arguments for a plain kernel that these layers do not have."""
    return {name: x for name, x in kwargs.items() if not name.startswith("kernel_")}


class Conv1D(_Conv):
    """A convolution of sequences, then a bias and an activation. `padding` may be "causal"."""

    rank = 1
    _OTHER_PADDINGS = ("causal",)


class Conv2D(_Conv):
    """A convolution of images, then a bias and an activation."""

    rank = 2

    @classmethod
    def _as_called_today(cls, args: tuple[object, ...], kwargs: Config) -> tuple[object, ...]:
        """Keras 1 took the window's height and width one after the other."""
        if "nb_row" in kwargs:
            kwargs["kernel_size"] = kwargs.pop("nb_row"), kwargs.pop("nb_col")
        keras_2 = {"padding", "strides", "data_format"} & kwargs.keys()
        if settings.standalone and [*map(type, args[1:])] == [int, int] and not keras_2:
            return args[0], args[1:]
        return args


class Conv3D(_Conv):
    """A convolution of volumes, then a bias and an activation."""

    rank = 3


class Conv2DTranspose(_ConvTranspose):
    """A transposed convolution, which enlarges images by `strides`."""

    rank = 2


class Conv3DTranspose(_ConvTranspose):
    """A transposed convolution, which enlarges volumes by `strides`."""

    rank = 3

    def get_config(self) -> Config:
        config = super().get_config()
        if self.dilation_rate == (1, 1, 1):
            del config["dilation_rate"]  # which TensorFlow's layer does not take
        return config


class SeparableConv1D(_SeparableConv):
    """A depthwise convolution of sequences, then a pointwise one."""

    rank = 1


class SeparableConv2D(_SeparableConv):
    """A depthwise convolution of images, then a pointwise one."""

    rank = 2


class DepthwiseConv2D(SeparableConvBase, Sliding):
    """A convolution of each channel by itself, which gives `depth_multiplier` channels."""

    rank, filters = 2, None

    def __init__(
        self, kernel_size: Sizes, strides: Sizes = (1, 1), padding: str = "valid",
        depth_multiplier: int = 1, data_format: str | None = None, activation: Identifier = None,
        use_bias: bool = True, depthwise_initializer: Identifier = "glorot_uniform",
        bias_initializer: Identifier = "zeros", depthwise_regularizer: Identifier = None,
        bias_regularizer: Identifier = None, activity_regularizer: Identifier = None,
        depthwise_constraint: Identifier = None, bias_constraint: Identifier = None, *,
        dilation_rate: Sizes = (1, 1), **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**_without_kernel(kwargs))
        self._take(locals())


class _LocallyConnected(Sliding):
    def __init__(
        self, filters: int, kernel_size: Sizes, strides: Sizes = 1, padding: str = "valid",
        data_format: str | None = None, activation: Identifier = None, use_bias: bool = True,
        kernel_initializer: Identifier = "glorot_uniform", bias_initializer: Identifier = "zeros",
        kernel_regularizer: Identifier = None, bias_regularizer: Identifier = None,
        activity_regularizer: Identifier = None, kernel_constraint: Identifier = None,
        bias_constraint: Identifier = None, implementation: int = 1, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self._take(locals())
        if implementation != 1 or self.padding != "valid":
            raise ValueError("A locally connected layer needs implementation=1 and valid padding")

    def build(self, input_shape: TensorShape) -> None:
        sizes = [
            self._known_size(input_shape, at) for at in K.spatial_axes(self.rank, self.data_format)
        ]
        taps, strides = self._spatial("kernel_size"), self._spatial("strides")
        self._positions = [(n - k) // s + 1 for n, k, s in zip(sizes, taps, strides, strict=True)]
        depth = int(np.prod(taps)) * self._channels(input_shape)
        self.kernel = self._parameter(
            "kernel", [int(np.prod(self._positions)), depth, self.filters]
        )
        self.bias = (
            self._parameter("bias", [*self._positions, self.filters]) if self.use_bias else None
        )
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        window = self._spatial("kernel_size"), self._spatial("strides")
        y = K.local_conv(inputs, self.kernel, *window, self._positions, self.data_format)
        y = y if self.bias is None else K.bias_add(y, self.bias, self.data_format)
        return activated(self.activation, y)


class LocallyConnected1D(_LocallyConnected):
    """A convolution of sequences with weights of its own at each step."""

    rank = 1


class LocallyConnected2D(_LocallyConnected):
    """A convolution of images with weights of its own at each position."""

    rank = 2


Convolution1D, Convolution2D, Convolution3D = Conv1D, Conv2D, Conv3D
Convolution2DTranspose, Convolution3DTranspose = Conv2DTranspose, Conv3DTranspose
SeparableConvolution1D, SeparableConvolution2D = SeparableConv1D, SeparableConv2D
Deconv2D = Deconvolution2D = Conv2DTranspose
