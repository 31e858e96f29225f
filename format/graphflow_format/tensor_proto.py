"""Arrays and shapes in TensorFlow's protobuf messages."""

from __future__ import annotations

from typing import Any

from graphflow_format.dtypes import Array, as_dtype
from graphflow_format.shapes import Shape


def fill_shape(message: Any, shape: Shape) -> None:
    """Set an empty TensorShapeProto."""
    message.unknown_rank = shape is None
    for size in shape or ():
        message.dim.add(size=-1 if size is None else size)


def fill_tensor(message: Any, array: Array, with_values: bool = True) -> None:
    """Set an empty TensorProto."""
    message.dtype = as_dtype(array.dtype).as_datatype_enum
    fill_shape(message.tensor_shape, array.shape)
    if with_values and array.dtype.hasobject:
        message.string_val.extend(array.flat)
    elif with_values:
        message.tensor_content = array.tobytes()
