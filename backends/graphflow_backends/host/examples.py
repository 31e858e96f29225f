"""Reads TFRecord files, and parses Examples into tensors."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.inputs.elements import coordinates, sparse_rows
from graphflow_backends.host.inputs.readers import Reader, Record
from graphflow_backends.host.inputs.tfrecords import tf_records
from graphflow_backends.host.table import handle_binder, kernel, result_types
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, DType, as_dtype, float32, int64, string
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import Dims
from graphflow_format.ops.sources import zero
from graphflow_format.tensorflow import messages

if TYPE_CHECKING:
    from google.protobuf.message import Message

_KINDS = {float32: "float_list", int64: "int64_list", string: "bytes_list"}
_FRAMING_BYTES = 16


class _Column(NamedTuple):
    """One feature of each example, or of each step of a sequence. None where it is absent."""

    key: str
    dtype: DType
    rows: list[Sequence[float | bytes] | None]

    @classmethod
    def of(cls, key: str, dtype: DType, features: Sequence[messages.Feature | None]) -> _Column:
        column, wanted = cls(key, dtype, []), _KINDS[dtype]
        for index, feature in enumerate(features):
            row = None if feature is None else getattr(feature, wanted).value[:]
            if feature is not None and not row and (kind := feature.WhichOneof("kind")) != wanted:
                if kind:
                    raise column.fault(index, f"Data types don't match: {kind} is not {dtype.name}")
                row = None
            column.rows.append(row)
        return column

    def fault(self, index: int, problem: str) -> Exception:
        return InvalidArgumentError.because(f"Key: {self.key}, Index: {index}. {problem}")

    def dense(self, shape: tuple[Any, ...], default: Array) -> Array:
        if None in shape:
            return self._padded(shape[1:], default)
        size, rows = math.prod(shape), []
        for index, given in enumerate(self.rows):
            if given is None and size and not default.size:
                raise self.fault(index, f"Feature: {self.key} is required but could not be found.")
            rows.append(default.ravel() if given is None else given)
            if len(rows[-1]) != size:
                raise self.fault(index, f"It has {len(rows[-1])} values, for shape {list(shape)}")
        return np.array(rows, self.dtype.numpy).reshape(len(rows), *shape)

    def _padded(self, shape: tuple[int, ...], padding: Array) -> Array:
        size, longest = math.prod(shape), max((len(row or ()) for row in self.rows), default=0)
        if padding.size != 1 or not size:
            raise self.fault(0, "A sequence needs one value to pad with, and steps with values")
        result = np.full((len(self.rows), longest), padding.reshape(()), self.dtype.numpy)
        for index, row in enumerate(self.rows):
            if row and len(row) % size:
                raise self.fault(index, f"Its {len(row)} values are not steps of {list(shape)}")
            result[index, : len(row or ())] = np.array(row or (), self.dtype.numpy)
        return result.reshape(len(self.rows), longest // size, *shape)


def _decoded(kind: type[Message], records: Array) -> list[Message]:
    try:
        return messages.parse_all(kind, records.flat)
    except ValueError:
        raise InvalidArgumentError.because(
            f"Could not parse the input as {kind.__name__}"
        ) from None


def _outputs(
    columns: list[_Column], shapes: Sequence[Dims], defaults: Sequence[Array]
) -> list[list[Array]]:
    """The sparse features' indices, values and shapes, and the dense features."""
    first = len(columns) - len(shapes)
    sparse = [
        sparse_rows([x or () for x in column.rows], column.dtype) for column in columns[:first]
    ]
    dense = list(map(_Column.dense, columns[first:], shapes, defaults))
    return [*([parts[i] for parts in sparse] for i in range(3)), dense]


@kernel("ParseExample")
def _parse_example(
    node: Node, context: Context, serialized: Array, keys: Array, *defaults: Array
) -> list[Array]:
    if serialized.ndim > 1:
        raise InvalidArgumentError.because(f"Examples cannot have shape {serialized.shape}")
    examples = [example.features.feature for example in _decoded(messages.Example, serialized)]
    dtypes = [*node.attrs["sparse_types"], *(as_dtype(x.dtype) for x in defaults)]
    columns = [
        _Column.of(key, dtype, [example.get(key) for example in examples])
        for key, dtype in zip(map(bytes.decode, keys), dtypes, strict=True)
    ]
    indices, values, shapes, dense = _outputs(columns, node.attrs["dense_shapes"], defaults)
    if not serialized.ndim:
        indices, shapes = [x[:, 1:].copy() for x in indices], [x[1:] for x in shapes]
        dense = [x[0, ...] for x in dense]
    return [*indices, *values, *shapes, *dense]


def _steps(
    node: Node, serialized: Array, keys: Array, optional: Array
) -> tuple[list[list[Array]], list[Array]]:
    """`_outputs` for the steps of all examples in a row, and each feature's counts of steps."""
    result_types(node, serialized, keys, optional)
    sparse_types, dense_types = node.attrs["sparse_types"], node.attrs["dense_types"]
    lists = [x.feature_lists.feature_list for x in _decoded(messages.SequenceExample, serialized)]
    names = list(map(bytes.decode, keys))
    for key, may_lack in zip(names[len(sparse_types) :], optional, strict=True):
        if not (may_lack or all(key in x for x in lists)):
            raise InvalidArgumentError.because(
                f"Feature list '{key}' is required but could not be found. With"
                " allow_missing=True it would be empty."
            )
    columns = [
        _Column.of(key, dtype, [step for x in lists for step in x[key].feature])
        for key, dtype in zip(names, (*sparse_types, *dense_types), strict=True)
    ]
    counts = [np.array([len(x[key].feature) for x in lists], np.int64) for key in names]
    return _outputs(columns, node.attrs["dense_shapes"], [np.zeros(0)] * len(dense_types)), counts


@kernel("ParseFeatureLists")
def _parse_feature_lists(node: Node, context: Context, *inputs: Array) -> list[Array]:
    groups, _ = _steps(node, *inputs)
    return [x for group in groups for x in group]


def _by_example(steps: Array, counts: Array) -> Array:
    shape = len(counts), counts.max(initial=0), *steps.shape[1:]
    padded = np.full(shape, zero(as_dtype(steps.dtype)), steps.dtype)
    padded[coordinates(counts)] = steps
    return padded


@kernel("ParseFeatureListBatch")
def _parse_feature_list_batch(node: Node, context: Context, *inputs: Array) -> list[Array]:
    (indices, values, shapes, dense), counts = _steps(node, *inputs)
    for at, each in enumerate(counts[: len(values)]):
        steps, places = indices[at].T
        indices[at] = np.stack([*(x[steps] for x in coordinates(each)), places], 1)
        shapes[at] = np.array([len(each), each.max(initial=0), shapes[at][1]])
    lengths = counts[len(values) :]
    return [*indices, *values, *shapes, *map(_by_example, dense, lengths), *lengths]


@handle_binder("TFRecordReaderV2")
def _record_reader(node: Node, context: Context) -> Reader:
    def keyed(path: bytes) -> Iterator[Record]:
        offset = 0
        for record in tf_records(path, node.attrs["compression_type"]):
            yield b"%s:%d" % (path, offset), record
            offset += len(record) + _FRAMING_BYTES

    return Reader(node.attrs["shared_name"], keyed, context.waits)
