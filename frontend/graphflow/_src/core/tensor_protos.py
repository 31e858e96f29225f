"""Arrays as TensorProto messages, and back."""

from __future__ import annotations

import numpy as np

from graphflow._src.core.build import constant
from graphflow._src.core.graph import Graph
from graphflow._src.core.typing import DTypeLike, ShapeLike, TensorLike
from graphflow_format.ir.dtypes import Array
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.tensor_proto import fill_tensor, read_tensor


def make_tensor_proto(
    values: TensorLike | messages.TensorProto,
    dtype: DTypeLike | None = None,
    shape: ShapeLike = None,
    verify_shape: bool = False,
    allow_broadcast: bool = False,
) -> messages.TensorProto:
    """The message for `constant(values, dtype, shape)`.

    With `allow_broadcast`, only a scalar may have fewer elements than `shape`.
    """
    if isinstance(values, messages.TensorProto):
        return values
    with Graph().as_default():
        array = constant(values, dtype, shape, verify_shape=verify_shape).op.node.attrs["value"]
    if allow_broadcast and (given := np.asarray(values, object)).ndim and given.size != array.size:
        raise TypeError(f"Expected a value of shape {array.shape}, but got {given.shape}")
    message = messages.TensorProto()
    fill_tensor(message, array)
    return message


def make_ndarray(tensor: messages.TensorProto) -> Array:
    """A new array with the contents of a TensorProto."""
    return read_tensor(tensor).copy()
