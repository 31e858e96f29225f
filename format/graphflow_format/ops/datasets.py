"""Datasets and their iterators.

A dataset is a value within a run: a recipe for a series of elements, each a list of tensors.
An iterator is a resource of the session. A function takes an element and then the op's `captures`.
"""

from __future__ import annotations

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import ANY, BOOL, LISTS, STRING, bool_, int64, string, variant
from graphflow_format.ir.program import Program
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.queues import (
    COMPRESSIONS,
    ELEMENT,
    HANDLE,
    NAMED,
    element,
    host_op,
    nothing,
    scalar,
)
from graphflow_format.ops.random import SEEDS
from graphflow_format.ops.schema import Input, Kind, Rule, many, own
from graphflow_format.ops.sources import require_any

DATASET = TensorType(variant, ())

_ONE = own(LISTS, 0)
_COUNT, _FLAG = own(frozenset({int64}), 0), own(BOOL, 0)
_COMPONENTS = many(ANY, shared=False)
_SOURCE = {"input_dataset": _ONE}
_APPLIED = _SOURCE | {"captures": many(ANY | LISTS, shared=False)}
_FUNCTION = {"f": Kind.PROGRAM}
_FILES = {"filenames": own(STRING, 0, 1)}
_COMPRESSED = {"compression_type": COMPRESSIONS}


def _counts(*names: str) -> dict[str, Input]:
    return dict.fromkeys(names, _COUNT)


def _dataset(*inputs: object, **attrs: object) -> TensorType:
    return DATASET


def _of_some(items: list[TensorType]) -> TensorType:
    require_any(items)
    return DATASET


def _slices(components: list[TensorType]) -> TensorType:
    count = None
    for x in components:
        shapes.require_rank(x.shape, 1)
        count = shapes.merge_dims(count, x.shape[0] if x.shape else None)
    return _of_some(components)


def _require_result(f: Program, wanted: TensorType) -> None:
    found = [f.type_of(ref) for ref in f.outputs]
    if [x.dtype for x in found] != [wanted.dtype] or not shapes.compatible(found[0].shape, ()):
        raise ValueError(f"The function must give one {wanted}, not {', '.join(map(str, found))}")


def _giving(wanted: TensorType, result: TensorType = DATASET) -> Rule:
    def rule(*inputs: object, f: Program, **attrs: object) -> TensorType:
        _require_result(f, wanted)
        return result

    return rule


def _folded(source: TensorType, captures: list[TensorType], f: Program, carried: int) -> TensorType:
    state = [f.type_of(ref).dtype for ref in f.outputs[:carried]]
    if not 0 <= carried < len(f.outputs) or state != [x.dtype for x in captures[:carried]]:
        raise ValueError(f"The function must give a state of {carried} tensors, and an element")
    return DATASET


host_op("TensorDataset", {"components": _COMPONENTS}, _of_some)
host_op("TensorSliceDataset", {"components": _COMPONENTS}, _slices)
host_op("RangeDataset", _counts("start", "stop", "step"), _dataset)
# `generator(*args)` gives the elements.
host_op("GeneratorDataset", {"args": _COMPONENTS}, _dataset, {"generator": Kind.PYTHON})
host_op("TextLineDataset", _FILES, _dataset, _COMPRESSED, files=True)
host_op("TFRecordDataset", _FILES, _dataset, _COMPRESSED, files=True)
host_op(
    "FixedLengthRecordDataset",
    _FILES | _counts("record_bytes", "header_bytes", "footer_bytes"),
    _dataset,
    _COMPRESSED,
    files=True,
)

# As TextLineDataset, but a line break between quotes ends no record. `empty_line` takes the place
# of each empty one, unless it is empty too.
host_op(
    "CsvRecordDataset",
    _FILES,
    _dataset,
    _COMPRESSED | {"header": Kind.BOOL, "use_quote_delim": Kind.BOOL, "empty_line": Kind.STR},
    files=True,
    since=2,
)

# Its elements are these datasets. A function's parameter or result can be a dataset too.
host_op("NestedDataset", {"input_datasets": many(LISTS)}, _of_some, since=2)

host_op("ZipDataset", {"input_datasets": many(LISTS)}, _of_some)
host_op("ConcatenateDataset", _SOURCE | {"another_dataset": _ONE}, _dataset)
host_op("MapDataset", _APPLIED, lambda *_, f: _of_some([*map(f.type_of, f.outputs)]), _FUNCTION)
host_op("FilterDataset", _APPLIED, _giving(TensorType(bool_, ())), _FUNCTION)
host_op(
    "InterleaveDataset",
    _APPLIED | _counts("cycle_length", "block_length"),
    _giving(DATASET),
    _FUNCTION,
)
# An element starts with its key and its key's window size. The function takes a key and a window.
host_op("GroupByWindowDataset", _APPLIED, _giving(DATASET), _FUNCTION)
_BATCH = _SOURCE | {"batch_size": _COUNT, "drop_remainder": _FLAG}
host_op("BatchDataset", _BATCH, _dataset)
# The padding is the shape of each component, with -1 for the largest, and then the filler of each.
host_op("PaddedBatchDataset", _BATCH | {"padding": _COMPONENTS}, _dataset)
host_op(
    "ShuffleDataset",
    _SOURCE | _counts("buffer_size"),
    _dataset,
    SEEDS | {"reshuffle_each_iteration": Kind.BOOL},
)
# The same, with seeds that are known only in a run. Two zeros are a seed like any other.
host_op(
    "FedShuffleDataset",
    _SOURCE | _counts("buffer_size", "seed", "seed2"),
    _dataset,
    {"reshuffle_each_iteration": Kind.BOOL},
    since=2,
)
host_op("ShardDataset", _SOURCE | _counts("num_shards", "index"), _dataset)
for _name in ("Repeat", "Skip", "Take"):
    host_op(f"{_name}Dataset", _SOURCE | _counts("count"), _dataset)
for _name in ("Unbatch", "Cache", "IgnoreErrors"):
    host_op(f"{_name}Dataset", _SOURCE, _dataset)

# An element has a dataset for each of the source's components.
host_op(
    "WindowDataset",
    _SOURCE | _counts("size", "shift", "stride") | {"drop_remainder": _FLAG},
    _dataset,
    since=2,
)
# Each element of the selector is the position of the dataset that is to give the next.
host_op("DirectedInterleaveDataset", {"selector": _ONE, "datasets": many(LISTS)}, _dataset, since=2)
host_op("FileCacheDataset", _SOURCE | {"filename": own(STRING, 0)}, _dataset, files=True, since=2)
# The first captures are a state, which the function's first results replace. The rest are elements.
host_op("FoldDataset", _APPLIED, _folded, _FUNCTION | {"carried": Kind.INT}, since=2)
host_op(
    "LastElement",
    _SOURCE,
    lambda dataset, only, **attrs: element(**attrs),
    ELEMENT | {"only": Kind.BOOL},
    since=2,
)

host_op("IteratorV2", {}, scalar(string), NAMED)
# Its function, of no inputs, makes its dataset on first use.
host_op("OneShotIterator", {}, _giving(DATASET, TensorType(string, ())), NAMED | _FUNCTION)
host_op("MakeIterator", {"dataset": _ONE, "iterator": HANDLE}, nothing)
host_op("IteratorGetNext", {"iterator": HANDLE}, element, ELEMENT)
