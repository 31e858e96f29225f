"""The plain ops between a model's layers. A file can name only those that are listed here."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.models.keras import activations, images, numpy_ops
from graphflow._src.models.keras.numpy_ops import Function
from graphflow._src.namespaces.stubs import resolve


class Operation(Layer):
    """Calls a function with its inputs, and with `options` as keywords."""

    def __init__(self, function: Function, name: str) -> None:
        super().__init__(name=name, dtype="float32")
        self.function = function

    def _as_tensor(self, x: object) -> object:
        return x  # the function gives a number the dtype of what it meets

    def call(self, inputs: Sequence[object], options: Mapping[str, object]) -> object:
        return self.function(*inputs, **options)


def _resize(
    x: Tensor, size: TensorLike, method: str = "bilinear", preserve_aspect_ratio: bool = False,
    antialias: bool = False,
) -> Tensor:  # fmt: skip
    if preserve_aspect_ratio:
        raise NotImplementedError("it has preserve_aspect_ratio")
    return images.resize(x, size, method, antialias)


# Where these namespaces and functions have the same name in both versions, they mean the same.
_NAMESPACES = "math", "linalg", "signal", "bitwise"
_FUNCTIONS = """
    argsort boolean_mask broadcast_to cast clip_by_norm clip_by_value concat convert_to_tensor
    expand_dims fill gather gather_nd identity norm one_hot ones ones_like pad range rank repeat
    reshape reverse roll sequence_mask shape size slice sort split squeeze stack stop_gradient
    strided_slice tensordot tile transpose unstack zeros zeros_like space_to_batch_nd
    batch_to_space_nd nn.avg_pool nn.avg_pool2d nn.bias_add nn.conv2d nn.depth_to_space nn.elu
    nn.leaky_relu nn.local_response_normalization nn.log_softmax nn.max_pool nn.max_pool2d
    nn.moments nn.relu nn.relu6 nn.selu nn.softmax nn.softsign nn.space_to_depth
    image.convert_image_dtype image.extract_patches image.flip_left_right image.flip_up_down
    image.grayscale_to_rgb image.per_image_standardization image.rgb_to_grayscale
"""
_OF_VERSION_1 = """
    argmax argmin where norm depth_to_space space_to_depth extract_image_patches image.resize
    image.resize_bilinear image.resize_nearest_neighbor math.softmax math.log_softmax
"""
_OF_VERSION_2: dict[str, Function] = {
    "__operators__.getitem": lambda x, slice_spec: numpy_ops.getitem(x, slice_spec),
    "nn.gelu": activations.gelu,
    "nn.silu": activations.silu,
    "nn.swish": activations.silu,
    "image.resize": _resize,
}
_RENAMED = {
    "__operators__.add": "add",
    "__operators__.eq": "equal",
    "__operators__.ne": "not_equal",
    "where": "where_v2",
}


def tensorflow_function(symbol: str) -> Function:
    """What a TFOpLambda layer calls, by its name in TensorFlow 2."""
    if symbol in _OF_VERSION_2:
        return _OF_VERSION_2[symbol]
    path = _RENAMED.get(symbol, symbol.removeprefix("compat.v1."))
    namespace, _, name = path.rpartition(".")
    listed = _FUNCTIONS.split() + (_OF_VERSION_1.split() if symbol.startswith("compat.v1.") else [])
    is_public = namespace in _NAMESPACES and name in resolve(namespace).__all__
    if not (is_public or path in listed or symbol in _RENAMED):
        raise NotImplementedError(f"tf.{symbol} is not among the functions that a file may call")
    function: Function = resolve(path)
    if symbol in ("__operators__.eq", "__operators__.ne"):
        return lambda x, other: function(x, other)
    return function


def keras_function(name: str, options: Mapping[str, object]) -> Function:
    """One of Keras 3's operations, with the arguments that its config has."""
    if name not in numpy_ops.OPERATIONS:
        raise NotImplementedError(
            f"keras.ops.{name} is not among the functions that a file may call"
        )
    return functools.partial(numpy_ops.OPERATIONS[name], **options)
