"""Arrays and shapes in TensorFlow's protobuf messages."""

from __future__ import annotations

import math

import numpy as np

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import HALVES, Array, DType, as_dtype
from graphflow_format.ir.shapes import Shape
from graphflow_format.tensorflow import messages

_REFERENCE = 100  # added to a dtype's number, it marks a variable of that dtype
# The field that lists the values of each dtype, where that is not int_val.
_LISTS = {
    "bfloat16": "half_val",
    "complex64": "scomplex_val",
    "complex128": "dcomplex_val",
    "float16": "half_val",
    "float32": "float_val",
    "float64": "double_val",
    **{name: f"{name}_val" for name in ("bool", "int64", "string", "uint32", "uint64")},
}
# Several listed values stand for at most this many, since the rest must be written out.
_LARGEST_PADDED = 1 << 28


def fill_shape(message: messages.TensorShapeProto, shape: Shape) -> None:
    """Set an empty TensorShapeProto."""
    message.unknown_rank = shape is None
    for size in shape or ():
        message.dim.add(size=-1 if size is None else size)


def fill_tensor(message: messages.TensorProto, array: Array, with_values: bool = True) -> None:
    """Set an empty TensorProto."""
    message.dtype = as_dtype(array.dtype).as_datatype_enum
    fill_shape(message.tensor_shape, array.shape)
    if with_values and array.dtype.hasobject:
        message.string_val.extend(array.flat)
    elif with_values:
        message.tensor_content = array.tobytes()


def read_dtype(number: int) -> DType:
    return as_dtype(number % _REFERENCE)


def read_shape(message: messages.TensorShapeProto) -> Shape:
    if message.unknown_rank:
        return None
    return tuple(None if dim.size < 0 else dim.size for dim in message.dim)


def read_sizes(message: messages.TensorShapeProto) -> tuple[int, ...]:
    """The shape of a stored tensor, which is fully known."""
    sizes = tuple(dim.size for dim in message.dim)
    shapes.checked(sizes)
    return sizes


def read_tensor(message: messages.TensorProto) -> Array:
    """A read-only array. One value that stands for many takes the memory of one."""
    dtype, shape = read_dtype(message.dtype), read_sizes(message.tensor_shape)
    count, content = math.prod(shape), message.tensor_content
    if content and not dtype.numpy.hasobject:
        if len(content) != count * dtype.size:
            raise ValueError(f"{len(content)} bytes are not a {dtype.name} tensor of {shape}")
        return np.frombuffer(content, dtype.numpy).reshape(shape)
    listed = getattr(message, _LISTS.get(dtype.name, "int_val"))[:]
    if dtype in HALVES:
        values = np.array(listed, np.int32).astype(np.uint16).view(dtype.numpy)
    elif dtype.is_complex:
        values = np.array(listed, dtype.real_dtype.numpy).view(dtype.numpy)
    else:
        values = np.array(listed, object if dtype.numpy.hasobject else None).astype(dtype.numpy)
    if len(values) == count:
        values.flags.writeable = False
        return values.reshape(shape)
    if len(values) <= 1:
        blank = np.full((), b"" if dtype.numpy.hasobject else 0, dtype.numpy)
        return np.broadcast_to(values.reshape(()) if listed else blank, shape)
    if not len(values) <= count <= max(len(values), _LARGEST_PADDED):
        raise ValueError(f"{len(values)} values are not a tensor of shape {shape}")
    return np.broadcast_to(np.pad(values, (0, count - len(values)), "edge").reshape(shape), shape)
