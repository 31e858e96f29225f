"""Reads TFRecord files, and parses Examples into tensors."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator, Sequence

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.inputs.elements import coordinates
from graphflow_backends.host.inputs.features import Column, decoded
from graphflow_backends.host.inputs.readers import Reader, Record
from graphflow_backends.host.inputs.tfrecords import tf_records
from graphflow_backends.host.table import handle_binder, kernel, result_types
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, as_dtype
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import Dims
from graphflow_format.ops.sources import zero
from graphflow_format.tensorflow import messages

_FRAMING_BYTES = 16


def _outputs(
    columns: list[Column], shapes: Sequence[Dims], defaults: Sequence[Array]
) -> list[list[Array]]:
    """The sparse features' indices, values and shapes, and the dense features."""
    first = len(columns) - len(shapes)
    sparse = [column.sparse() for column in columns[:first]]
    dense = list(map(Column.dense, columns[first:], shapes, defaults))
    return [*([parts[i] for parts in sparse] for i in range(3)), dense]


@kernel("ParseExample")
def _parse_example(
    node: Node, context: Context, serialized: Array, keys: Array, *defaults: Array
) -> list[Array]:
    if serialized.ndim > 1:
        raise InvalidArgumentError.because(f"Examples cannot have shape {serialized.shape}")
    names = [*map(bytes.decode, keys)]
    examples = (decoded(messages.RawExample, x).features.feature for x in serialized.flat)
    rows = [[*map(operator.getitem, itertools.repeat(x), names)] for x in examples]
    dtypes = [*node.attrs["sparse_types"], *(as_dtype(x.dtype) for x in defaults)]
    columns = [
        *map(Column.of, names, dtypes, zip(*rows, strict=True) if rows else itertools.repeat(()))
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
    examples = (decoded(messages.RawSequenceExample, x) for x in serialized.flat)
    lists = [x.feature_lists.feature_list for x in examples]
    names = list(map(bytes.decode, keys))
    for key, may_lack in zip(names[len(sparse_types) :], optional, strict=True):
        if not (may_lack or all(key in x for x in lists)):
            raise InvalidArgumentError.because(
                f"Feature list '{key}' is required but could not be found. With"
                " allow_missing=True it would be empty."
            )
    columns = [
        Column.of(key, dtype, [step for x in lists for step in x[key].feature[:]])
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
