"""Python and numpy values as arrays, by TensorFlow's rules for dtypes."""

from __future__ import annotations

import reprlib

import numpy as np

from graphflow._src.core.tensor_shape import Dimension, TensorShape
from graphflow_format.ir import dtypes
from graphflow_format.ir.dtypes import Array, DType

# The kinds of Python value that a dtype of each numpy kind takes.
_ACCEPTED_KINDS = {"c": "cfiub", "f": "fiub", "i": "iub", "u": "iub", "b": "b"}


def as_bytes(text: object) -> bytes:
    if not isinstance(text, (str, bytes, bytearray)):
        raise TypeError(f"Expected a string, but got {reprlib.repr(text)}")
    return text.encode() if isinstance(text, str) else bytes(text)


def as_strings(value: object) -> Array:
    items = np.asarray(value, object)
    texts = items.ravel().tolist()
    if (kinds := set(map(type, texts))) == {bytes}:
        return items.copy()
    encode = str.encode if kinds == {str} else as_bytes
    return np.fromiter(map(encode, texts), object, items.size).reshape(items.shape)


def _plain(item: object) -> object:
    """An element that numpy could not make a number of."""
    if item is None or (isinstance(item, Dimension) and item.value is None):
        raise TypeError(
            "None cannot be part of a tensor. For an unknown size, use -1 or tf.shape(x)."
        )
    if isinstance(item, (Dimension, TensorShape)):
        return int(item) if isinstance(item, Dimension) else item.as_list()
    if not isinstance(item, (int, float, complex, str, bytes, np.generic)):
        raise TypeError(f"Cannot convert {reprlib.repr(item)} to a tensor")
    return item


def _natural(value: object) -> Array:
    """`value` in the dtype that numpy picks, or as an array of bytes."""
    if value is None:
        raise ValueError("None cannot be converted to a tensor")
    if isinstance(value, TensorShape) and not value.is_fully_defined():
        raise ValueError(f"Cannot convert the partly known shape {value} to a tensor")
    try:
        array = np.asarray(value.as_list() if isinstance(value, TensorShape) else value)
    except UnicodeDecodeError:  # text along with bytes that are not ASCII
        return as_strings(value)
    if array.dtype.kind == "O" and not {str, bytes}.issuperset(map(type, array.flat)):
        items = [_plain(item) for item in array.flat]
        if not isinstance(items[0], (str, bytes)):
            return np.array(items).reshape(array.shape)
    return as_strings(value) if array.dtype.kind in "OSU" else array


def to_array(value: object, dtype: DType | None) -> Array:
    """A fresh array. numpy values convert to any dtype; Python ones only without loss of kind."""
    array = _natural(value)
    from_numpy = isinstance(value, (np.ndarray, np.generic))
    if dtype is dtypes.uint64 and array.dtype.kind == "f" and not from_numpy:
        # numpy reads integers on both sides of 2**63 as floats.
        exact = np.asarray(value, object)
        if all(isinstance(item, (int, np.integer)) for item in exact.flat):
            array = exact.astype(np.uint64)
    if dtype is None:
        dtype = dtypes.as_dtype(array.dtype)
        if isinstance(value, TensorShape) and not array.size:
            dtype = dtypes.int32
        elif not from_numpy and dtype is dtypes.float64:
            dtype = dtypes.float32
        elif not from_numpy and dtype is dtypes.int64 and (array == array.astype(np.int32)).all():
            dtype = dtypes.int32
    elif array.size:
        if isinstance(value, TensorShape) and dtype.is_integer and array.max() > dtype.max:
            raise ValueError(f"The shape {value} has a size that is too large for {dtype.name}")
        numeric = _ACCEPTED_KINDS.get(dtype.kind, "") + ("fiub" if from_numpy else "")
        if dtypes.kind_of(array) not in ("O" if dtype is dtypes.string else numeric):
            raise TypeError(f"Expected {dtype.name}, but got {reprlib.repr(value)}")
    with np.errstate(all="ignore"):
        return array.astype(dtype.numpy, order="C")
