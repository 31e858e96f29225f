"""Sparse tensors to and from strings."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from graphflow_backends.host.table import checked_kernel
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, DType, int64
from graphflow_format.ops.boxed_sparse import PARTS
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.tensor_proto import fill_tensor, read_tensor


def _encoded(array: Array) -> bytes:
    fill_tensor(message := messages.TensorProto(), array)
    return bytes(message.SerializeToString())


def _decoded(content: bytes) -> Array:
    try:
        return read_tensor(messages.parse(messages.TensorProto, content))
    except ValueError:
        raise InvalidArgumentError.because("A string is not a serialized sparse tensor") from None


def _require_sparse(indices: Array, values: Array, shape: Array) -> None:
    if values.ndim != 1 or shape.ndim != 1 or indices.shape != (len(values), len(shape)):
        found = ", ".join(str(list(x.shape)) for x in (indices, values, shape))
        raise InvalidArgumentError.because(f"Parts of shapes {found} make no sparse tensor")


@checked_kernel("SerializeSparse")
def _serialize(*parts: Array) -> list[Array]:
    _require_sparse(*parts)
    return [np.array([*map(_encoded, parts)], object)]


@checked_kernel("SerializeManySparse")
def _serialize_rows(indices: Array, values: Array, shape: Array) -> list[Array]:
    _require_sparse(indices, values, shape)
    if ((indices < 0) | (indices >= shape)).any():
        raise InvalidArgumentError.because(f"An index is outside the shape {shape.tolist()}")
    order = np.argsort(indices[:, 0], kind="stable")
    ends = np.searchsorted(indices[order, 0], np.arange(1, shape[0] + 1))
    row_shape = _encoded(shape[1:])
    rows = [
        [_encoded(indices[entries, 1:]), _encoded(values[entries]), row_shape]
        for entries in np.split(order, ends)[:-1]
    ]
    return [np.array(rows, object).reshape(-1, PARTS)]


def serialize_lists(indices: Array, values: Array, shape: Array) -> Array:
    """Each row of a parsed feature, as it is when its example is parsed and serialized alone."""
    counts = np.bincount(indices[:, 0], minlength=shape[0]).tolist()
    frames = {n: (_encoded(np.arange(n)[:, None]), _encoded(np.array([n]))) for n in set(counts)}
    rows = [
        (frames[n][0], _encoded(values[end - n : end]), frames[n][1])
        for n, end in zip(counts, itertools.accumulate(counts), strict=True)
    ]
    return np.array(rows, object)


@checked_kernel("DeserializeSparse")
def _deserialize(serialized: Array, dtype: DType) -> list[Array]:
    decoded = functools.cache(_decoded)  # indices and shapes repeat
    tensors = [[*map(decoded, parts)] for parts in serialized.reshape(-1, PARTS).tolist()]
    dtypes = (int64.numpy, dtype.numpy, int64.numpy)
    for parts in tensors:
        _require_sparse(*parts)
        if (parts[0].dtype, parts[1].dtype, parts[2].dtype) != dtypes:
            raise InvalidArgumentError.because(f"A sparse tensor does not hold {dtype.name}")
    if len({len(shape) for *_, shape in tensors}) != 1:
        raise InvalidArgumentError.because("The sparse tensors must be one or more, of one rank")
    indices, values, shapes = zip(*tensors, strict=True)
    leading = serialized.shape[:-1]
    places = np.argwhere(np.ones(leading)).repeat([*map(len, values)], 0)
    return [
        np.concatenate([places, np.concatenate(indices)], 1, dtype=np.int64),
        np.concatenate(values),
        np.array([*leading, *np.max(shapes, 0)], np.int64),
    ]
