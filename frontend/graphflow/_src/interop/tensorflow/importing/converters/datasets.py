"""Datasets and iterators, so that a graph can run from its own input pipeline."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from graphflow._src.core import subgraph
from graphflow._src.core.build import apply, constant
from graphflow._src.core.scopes import control_dependencies
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.data.iterator import named_under
from graphflow._src.interop.tensorflow.importing.converters.direct import guarded, known
from graphflow._src.interop.tensorflow.importing.converters.functions import call
from graphflow._src.interop.tensorflow.importing.frames import once_done
from graphflow._src.interop.tensorflow.importing.inert import culprit
from graphflow._src.interop.tensorflow.importing.table import (
    Alias,
    Converter,
    Node,
    Refusal,
    converts,
    formulas,
)
from graphflow_format.ir.dtypes import int64, string, variant
from graphflow_format.ir.shapes import TensorType
from graphflow_format.tensorflow.tensor_proto import read_dtype


class _Dataset(NamedTuple):
    tensor: Tensor
    element: Sequence[TensorType]


def _dataset(value: object) -> _Dataset:
    if not isinstance(value, _Dataset):
        raise TypeError("its input is not a dataset")
    return value


def _element(node: Node) -> list[TensorType]:
    """A packed sparse tensor is strings here. Ops that read records do not say that they are."""
    numbers = node.spec.type_numbers("output_types") or node.spec.type_numbers("Toutput_types")
    dtypes = [string if x == variant.as_datatype_enum else read_dtype(x) for x in numbers]
    node.heeded.add("output_types")
    return list(map(TensorType, dtypes or [string], node.attr("output_shapes", [()])))


def _make(op_type: str, node: Node, *inputs: TensorLike | _Dataset, **attrs: object) -> _Dataset:
    tensors = [x.tensor if isinstance(x, _Dataset) else x for x in inputs]
    made = apply(op_type, *tensors, name=None, **attrs)
    return _Dataset(guarded(node, made.op).outputs[0], _element(node))


def _traced(
    node: Node, name: str, element: Sequence[TensorType], bound: Sequence[object], of_datasets: bool
) -> subgraph.Traced:
    def function(*parameters: Tensor) -> list[Tensor]:
        results, effects = call(node, node.attr(name), [*parameters, *bound])
        if not of_datasets:
            return [once_done(x, effects) for x in results]
        if lacking := culprit(*results):
            raise Refusal(f"its function needs {lacking}")
        with control_dependencies(effects):  # taking all of a dataset is its Identity
            return [apply("TakeDataset", _dataset(x).tensor, constant(-1, int64)) for x in results]

    return subgraph.trace(function, element, "function")


def _calling(op_type: str, node: Node, source: object, *rest: Tensor, name: str = "f") -> _Dataset:
    """`rest` is what the function is bound to, and then the op's settings."""
    bound, is_nested = len(node.spec.type_numbers("Targuments")), op_type == "InterleaveDataset"
    element = _dataset(source).element
    program, captures, controls = _traced(node, name, element, rest[:bound], is_nested)
    counts = (*rest[bound:], *[constant(1, int64)] * 2)[:2] if is_nested else ()
    with control_dependencies(controls):
        return _make(op_type, node, _dataset(source), captures, *counts, f=program)


def _shuffled(node: Node, source: object, size: Tensor, *rest: Tensor) -> _Dataset:
    seed, second = known(rest[0]), rest[1]
    # Two zeros would stand for no seed, so TensorFlow selects another second one for them.
    choices = second.op.inputs[:0:-1] if second.op.type in ("Select", "SelectV2") else [second] * 2
    seeds = {"seed": seed, "seed2": known(choices[0 if seed or known(choices[0]) else 1])}
    again = node.attr("reshuffle_each_iteration", True)
    return _make(
        "ShuffleDataset", node, _dataset(source), size, reshuffle_each_iteration=again, **seeds
    )


def _padded(node: Node, source: object, size: Tensor, *rest: Tensor) -> _Dataset:
    count = 2 * node.attr("N")
    drop = rest[count] if rest[count:] else False
    return _make("PaddedBatchDataset", node, _dataset(source), size, drop, rest[:count])


def _cached(node: Node, source: object, filename: Tensor, *cache: object) -> _Dataset:
    if known(filename):
        raise Refusal("a dataset can be cached only in memory")
    return _make("CacheDataset", node, _dataset(source))


def _text(x: Tensor) -> str:
    return str(known(x).decode())


def _records(node: Node, files: Tensor, compression: Tensor, *rest: Tensor) -> _Dataset:
    if rest[1:] and known(rest[1]):
        raise Refusal("it cannot start at an offset")
    op_type = node.spec.op.removesuffix("V2")
    return _make(op_type, node, files, compression_type=_text(compression))


def _fixed_records(
    node: Node, files: Tensor, header: Tensor, size: Tensor, *rest: Tensor
) -> _Dataset:
    compression = _text(rest[2]) if rest[2:] else ""
    sizes = size, header, rest[0]
    return _make("FixedLengthRecordDataset", node, files, *sizes, compression_type=compression)


def _transformed(op_type: str, node: Node, source: object, *inputs: TensorLike) -> _Dataset:
    return _make(op_type, node, _dataset(source), *inputs)


def _also_experimental(op_types: str) -> str:
    return " ".join(f"{x} Experimental{x}" for x in op_types.split())


# These tune how a dataset is computed, and change no element.
_TUNING = _also_experimental("MaxIntraOpParallelismDataset PrivateThreadPoolDataset")
_TUNING += " FinalizeDataset ModelDataset OptimizeDataset OptimizeDatasetV2 OptionsDataset"
_TUNING += " PrefetchDataset AssertCardinalityDataset"

_DATASETS: dict[str, Callable[..., _Dataset]] = {
    _TUNING: lambda node, source, *settings: _dataset(source),
    "TensorDataset TensorSliceDataset": lambda node, *xs: _make(node.spec.op, node, xs),
    "RangeDataset": functools.partial(_make, "RangeDataset"),
    "TextLineDataset TFRecordDataset TFRecordDatasetV2": _records,
    "FixedLengthRecordDataset FixedLengthRecordDatasetV2": _fixed_records,
    "ZipDataset": lambda node, *xs: _make("ZipDataset", node, [_dataset(x).tensor for x in xs]),
    "ConcatenateDataset": lambda node, *xs: _make("ConcatenateDataset", node, *map(_dataset, xs)),
    "MapDataset ParallelMapDataset ParallelMapDatasetV2": functools.partial(_calling, "MapDataset"),
    "FilterDataset": functools.partial(_calling, "FilterDataset", name="predicate"),
    "FlatMapDataset InterleaveDataset ParallelInterleaveDatasetV2 ParallelInterleaveDatasetV3"
    f" ParallelInterleaveDatasetV4 {_also_experimental('ParallelInterleaveDataset')}"
    " LegacyParallelInterleaveDatasetV2": functools.partial(_calling, "InterleaveDataset"),
    "BatchDataset BatchDatasetV2": lambda node, source, size, drop=False: _transformed(
        "BatchDataset", node, source, size, drop
    ),
    _also_experimental("MapAndBatchDataset"): lambda node, *xs: _transformed(
        "BatchDataset", node, _calling("MapDataset", node, *xs), xs[-3], xs[-1]
    ),
    "PaddedBatchDataset PaddedBatchDatasetV2": _padded,
    "ShuffleDataset ShuffleDatasetV3": _shuffled,
    "ShuffleAndRepeatDataset": lambda node, *xs: _transformed(
        "RepeatDataset", node, _shuffled(node, *xs), xs[4]
    ),
    "CacheDataset CacheDatasetV2": _cached,
    **{
        _also_experimental(f"{x}Dataset"): functools.partial(_transformed, f"{x}Dataset")
        for x in ("IgnoreErrors", "Repeat", "Shard", "Skip", "Take", "Unbatch")
    },
}


def _converter(make: Callable[..., _Dataset]) -> Converter:
    def convert(node: Node, *inputs: object) -> Alias:
        node.heeded.update(_SETTINGS)
        return Alias([make(node, *inputs)])

    return convert


# Attributes that leave the elements as they are, or only allow another order.
_SETTINGS = [
    "algorithm",
    "buffer_size_min",
    "cpu_budget",
    "deterministic",
    "force_synchronous",
    "has_captured_ref",
    "is_files",
    "legacy_autotune",
    "log_warning",
    "metadata",
    "optimization_configs",
    "parallel_copy",
    "preserve_cardinality",
    "ram_budget",
    "replicate_on_split",
    "require_non_empty",
    "serialized_options",
    "slack_period",
    "sloppy",
    "use_inter_op_parallelism",
    "use_unbounded_threadpool",
]

formulas({ops: _converter(make) for ops, make in _DATASETS.items()}, anything=True)


@converts("Iterator IteratorV2 OneShotIterator")
def _iterator(node: Node) -> Operation:
    shared = node.session_name()
    if node.spec.op != "OneShotIterator":
        return node.becomes("IteratorV2", shared_name=shared)
    program, _, _ = _traced(node, "dataset_factory", (), (), of_datasets=True)
    return node.becomes(
        "OneShotIterator", shared_name=shared, f=named_under(f"{node.name}/", program)
    )


@converts("IteratorGetNext IteratorGetNextSync")
def _get_next(node: Node, handle: Tensor) -> Operation:
    dtypes, sizes, _ = zip(*_element(node), strict=True)
    return node.becomes("IteratorGetNext", handle, component_types=dtypes, shapes=sizes)


@converts("IteratorToStringHandle IteratorFromStringHandle IteratorFromStringHandleV2")
def _handle(node: Node, handle: Tensor) -> Operation:
    """An iterator's handle is a string here."""
    node.heeded.add("output_types")
    return node.becomes("Identity", handle)


formulas(
    {
        "MakeIterator": lambda node, source, handle: node.becomes(
            "MakeIterator", _dataset(source).tensor, handle
        ),
        "DummyMemoryCache DummySeedGenerator": lambda node: Alias([None]),
    },
    anything=True,
)
