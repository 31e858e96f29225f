"""Reading TFRecord files, and parsing the Examples in them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from graphflow._src.core.build import apply, convert_to_tensor, make_op
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape, as_shape
from graphflow._src.core.typing import DTypeLike, ShapeLike, TensorLike
from graphflow._src.io.tf_records import TFRecordOptions
from graphflow._src.ops import arrays
from graphflow._src.ops.queues import declare
from graphflow._src.ops.readers import ReaderBase
from graphflow._src.ops.sparse_layout import sparse_merge
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import as_dtype, int64, string
from graphflow_format.ops.sources import zero


class TFRecordReader(ReaderBase):
    """Reads the records of TFRecord files. A key is the file's name, a colon and the offset."""

    def __init__(
        self, name: str | None = None, options: TFRecordOptions | str | int | None = None
    ) -> None:
        compression = TFRecordOptions.get_compression_type_string(options)
        super().__init__(declare("TFRecordReaderV2", None, name, compression_type=compression))


class VarLenFeature(NamedTuple):
    """A feature with any number of values, which is parsed into a SparseTensor."""

    dtype: DTypeLike


class FixedLenFeature(NamedTuple):
    """A feature of a known shape. Without a `default_value`, every example must have it."""

    shape: ShapeLike
    dtype: DTypeLike
    default_value: TensorLike | None = None


class FixedLenSequenceFeature(NamedTuple):
    """A feature with any number of steps, each of a known shape, parsed into a dense tensor."""

    shape: ShapeLike
    dtype: DTypeLike
    allow_missing: bool = False
    default_value: TensorLike | None = None


class SparseFeature(NamedTuple):
    """A SparseTensor of shape `size`, whose indices and values are features of their own.

    For more than one axis, `index_key` and `size` are lists.
    """

    index_key: str | Sequence[str]
    value_key: str
    dtype: DTypeLike
    size: int | Sequence[int]
    already_sorted: bool = False


_Feature = VarLenFeature | SparseFeature | FixedLenFeature | FixedLenSequenceFeature
_Dense = TypeVar("_Dense", bound=FixedLenFeature | FixedLenSequenceFeature)
_DENSE_KINDS: tuple[type[FixedLenFeature | FixedLenSequenceFeature], ...] = (
    FixedLenFeature,
    FixedLenSequenceFeature,
)
Features = Mapping[str, _Feature]
# A Tensor for each feature of fixed length, and a SparseTensor for each other one.
Parsed = dict[str, Any]


def _split(
    features: Features, dense_kinds: tuple[type[_Dense], ...]
) -> tuple[dict[str, VarLenFeature], dict[str, _Dense]]:
    """The sparse features and the dense ones."""
    sparse: dict[str, VarLenFeature] = {}
    dense: dict[str, _Dense] = {}
    for key, feature in sorted(features.items()):
        if isinstance(feature, VarLenFeature):
            sparse[key] = feature
        elif not isinstance(feature, dense_kinds):
            raise ValueError(f"Feature {key} cannot be a {type(feature).__name__} here")
        elif shapes.is_known(as_shape(feature.shape)):
            dense[key] = feature
        else:
            raise ValueError(f"All dimensions of the shape of feature {key} must be known")
    return sparse, dense


def _by_key(outputs: Sequence[Tensor], keys: list[str], sparse: int) -> Parsed:
    parts = [SparseTensor(*outputs[i : 3 * sparse : sparse]) for i in range(sparse)]
    return dict(zip(keys, [*parts, *outputs[3 * sparse :]], strict=True))


def _shape_and_default(
    key: str, feature: FixedLenFeature | FixedLenSequenceFeature
) -> tuple[shapes.Shape, Tensor]:
    dtype, shape, default = as_dtype(feature.dtype), as_shape(feature.shape), feature.default_value
    if isinstance(feature, FixedLenSequenceFeature):
        if not feature.allow_missing:
            raise ValueError(f"The FixedLenSequenceFeature {key} needs allow_missing=True here")
        padding = zero(dtype) if default is None else default
        padding = convert_to_tensor(padding, dtype)
        if shapes.size(padding.type.shape) not in (1, None):
            raise ValueError(f"The default_value of {key} must be one value to pad with")
        return shapes.join((None,), shape), padding
    if default is None:
        return shape, convert_to_tensor([], dtype)
    return shape, arrays.reshape(convert_to_tensor(default, dtype), TensorShape(shape))


def _index_keys(feature: SparseFeature) -> Sequence[str]:
    return [feature.index_key] if isinstance(feature.index_key, str) else feature.index_key


def _parse(serialized: Tensor, features: Features, name: str | None = None) -> Parsed:
    joined = {key: x for key, x in features.items() if isinstance(x, SparseFeature)}
    stored: dict[str, _Feature] = {key: x for key, x in features.items() if key not in joined}
    for x in joined.values():
        for key, dtype in [*((key, int64) for key in _index_keys(x)), (x.value_key, x.dtype)]:
            other = stored.setdefault(key, VarLenFeature(dtype))
            if not isinstance(other, VarLenFeature) or as_dtype(other.dtype) != dtype:
                raise ValueError(f"A SparseFeature has {key} as a part, which cannot be {other}")
    parsed = _parse_stored(serialized, stored, name)
    merged = {
        key: sparse_merge(
            [parsed[part] for part in _index_keys(x)],
            parsed[x.value_key],
            np.ravel(x.size).tolist(),
            already_sorted=x.already_sorted,
        )
        for key, x in joined.items()
    }
    return {key: x for key, x in (parsed | merged).items() if key in features}


def _parse_stored(serialized: Tensor, features: Features, name: str | None) -> Parsed:
    sparse, dense = _split(features, _DENSE_KINDS)
    keys, described = [*sparse, *dense], [_shape_and_default(*item) for item in dense.items()]
    op = make_op(
        "ParseExample",
        serialized,
        convert_to_tensor(keys, string),
        [default for _, default in described],
        sparse_types=[x.dtype for x in sparse.values()],
        dense_shapes=[shape for shape, _ in described],
        name=name,
    )
    return _by_key(op.outputs, keys, len(sparse))


def _scalar(serialized: TensorLike) -> Tensor:
    record = convert_to_tensor(serialized, string, "serialized")
    shapes.merge(record.type.shape, ())
    return record if record.type.shape == () else arrays.reshape(record, [])


def _vector(serialized: TensorLike) -> Tensor:
    records = convert_to_tensor(serialized, string, "serialized")
    return arrays.reshape(records, [-1]) if records.type.shape is None else records


def _require_some(features: Features | None) -> None:
    if not features:
        raise ValueError(f"There are no features to parse in {features!r}")


def parse_example(
    serialized: TensorLike,
    features: Features,
    name: str | None = None,
    example_names: TensorLike | None = None,
) -> Parsed:
    """A batch of tensors for each feature, from a vector of serialized Examples.

    An error gives an example's position, and not its name.
    """
    _require_some(features)
    with name_scope(name, "ParseExample", [serialized]):
        return _parse(_vector(serialized), features, name)


def parse_single_example(
    serialized: TensorLike,
    features: Features,
    name: str | None = None,
    example_names: TensorLike | None = None,
) -> Parsed:
    """A tensor for each feature, from one serialized Example."""
    _require_some(features)
    with name_scope(name, "ParseSingleExample", [serialized]):
        return _parse(_scalar(serialized), features, name or "ParseSingleExample")


def _parse_lists(
    op_type: str, serialized: Tensor, features: Features
) -> tuple[Parsed, dict[str, Tensor]]:
    """The features, and if the op gives them, the lengths of the dense ones."""
    sparse, dense = _split(features, (FixedLenSequenceFeature,))
    keys, count = [*sparse, *dense], 3 * len(sparse) + len(dense)
    outputs = make_op(
        op_type,
        serialized,
        convert_to_tensor(keys, string),
        np.array([x.allow_missing for x in dense.values()], bool),
        sparse_types=[x.dtype for x in sparse.values()],
        dense_types=[x.dtype for x in dense.values()],
        dense_shapes=[x.shape for x in dense.values()],
    ).outputs
    lengths = dict(zip(dense, outputs[count:], strict=False))
    return _by_key(outputs[:count], keys, len(sparse)), lengths


def parse_single_sequence_example(
    serialized: TensorLike,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
    example_name: TensorLike | None = None,
    name: str | None = None,
) -> tuple[Parsed, Parsed]:
    """The context features and the sequence features of one serialized SequenceExample."""
    _require_some(context_features or sequence_features)
    with name_scope(name, "ParseSingleSequenceExample", [serialized]):
        record = _scalar(serialized)
        lists, _ = _parse_lists("ParseFeatureLists", record, sequence_features or {})
        # A SequenceExample's context is stored just as an Example's features are.
        return _parse(record, context_features or {}), lists


def parse_sequence_example(
    serialized: TensorLike,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
    example_names: TensorLike | None = None,
    name: str | None = None,
) -> tuple[Parsed, Parsed, dict[str, Tensor]]:
    """The context and sequence features of a vector of SequenceExamples, and lengths.

    A dense sequence is padded with zeros, and the lengths say how many steps each example has.
    """
    _require_some(context_features or sequence_features)
    with name_scope(name, "ParseSequenceExample", [serialized]):
        records = _vector(serialized)
        lists, lengths = _parse_lists("ParseFeatureListBatch", records, sequence_features or {})
        return _parse(records, context_features or {}), lists, lengths


def decode_json_example(json_examples: TensorLike, name: str | None = None) -> Tensor:
    """Each Example, from protobuf's JSON form to the serialized one that the parsers take."""
    return apply("DecodeJSONExample", json_examples, name=name)
