"""The rules for datasets and iterators.

TensorFlow wants the dtypes of their elements stated, which follow here from their sources and
functions. The shapes are left unknown, but for those that an iterator gives.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from graphflow._src.interop.tensorflow.writing.emitter import (
    RESOURCE,
    Emitter,
    NoForm,
    Value,
    set_attr,
)
from graphflow._src.interop.tensorflow.writing.programs import Function
from graphflow._src.interop.tensorflow.writing.rules import RULES, Rule, rule
from graphflow_format.ir.dtypes import DType, int64, string
from graphflow_format.ir.program import Program
from graphflow_format.ir.shapes import Shape
from graphflow_format.tensorflow.signatures import signature

_BUFFER_BYTES = 1 << 18  # for reading files
_KINDS = {"output_types": "list(type)", "output_shapes": "list(shape)"}


def _like(*dtypes: DType) -> list[Value]:
    return [Value("", 0, "", dtype) for dtype in dtypes]


def _elements(components: Sequence[Value]) -> dict[str, Sequence[object]]:
    return {
        "output_types": [x.dtype for x in components],
        "output_shapes": [None] * len(components),
    }


def _dataset(
    op: str, e: Emitter, components: Sequence[Value], *operands: object, **attrs: object
) -> Value:
    theirs = signature(op)
    if not components or theirs is None:  # as when its source has no form
        raise NoForm
    stated = {name: x for name, x in _elements(components).items() if name in theirs.kinds}
    return e(op, *operands, **stated, **attrs)._replace(components=tuple(components))


def _alike(op: str, e: Emitter, source: Value, *operands: object, **attrs: object) -> Value:
    """A dataset whose elements have the dtypes of its source's."""
    return _dataset(op, e, source.components, source, *operands, **attrs)


def _of_tensors(op: str, e: Emitter, components: list[Value]) -> Value:
    return _dataset(op, e, components, components)


def _of_files(op: str, e: Emitter, paths: Value, compression_type: str) -> Value:
    return _dataset(op, e, _like(string), paths, compression_type.encode(), _BUFFER_BYTES)


_FAMILIES: dict[str, Rule] = {
    "Tensor TensorSlice": _of_tensors,
    "TextLine TFRecord": _of_files,
    "Concatenate Shard Repeat Skip Take Unbatch IgnoreErrors": _alike,
}
for _names, _rule in _FAMILIES.items():
    RULES.update({f"{x}Dataset": functools.partial(_rule, f"{x}Dataset") for x in _names.split()})

RULES.update(
    RangeDataset=lambda e, *bounds: _dataset("RangeDataset", e, _like(int64), *bounds),
    BatchDataset=functools.partial(_alike, "BatchDatasetV2"),
    FedShuffleDataset=functools.partial(_alike, "ShuffleDataset"),
    FileCacheDataset=functools.partial(_alike, "CacheDataset"),
    CacheDataset=lambda e, source: _alike("CacheDataset", e, source, b""),
    ShuffleDataset=lambda e, source, size, seed, seed2, **attrs: _alike(
        "ShuffleDataset", e, source, size, seed, seed2, **attrs
    ),
)


@rule("FixedLengthRecordDataset")
def _fixed_records(
    e: Emitter, paths: Value, size: Value, header: Value, footer: Value, compression_type: str
) -> Value:
    layout = header, size, footer, _BUFFER_BYTES, compression_type.encode()
    return _dataset("FixedLengthRecordDatasetV2", e, _like(string), paths, *layout)


@rule("ZipDataset")
def _zip(e: Emitter, sources: list[Value]) -> Value:
    if not all(x.components for x in sources):
        raise NoForm
    return _dataset("ZipDataset", e, [y for x in sources for y in x.components], sources)


@rule("WindowDataset")
def _window(e: Emitter, source: Value, *settings: Value) -> Value:
    windows = [source._replace(components=(x,)) for x in source.components]
    return _dataset("WindowDataset", e, windows, source, *settings)


@rule("NestedDataset")
def _nested(e: Emitter, sources: list[Value]) -> Value:
    first, *others = (_of_tensors("TensorDataset", e, [x]) for x in sources)
    return functools.reduce(functools.partial(_alike, "ConcatenateDataset", e), others, first)


@rule("DirectedInterleaveDataset")
def _directed(e: Emitter, selector: Value, sources: list[Value]) -> Value:
    return _dataset("DirectedInterleaveDataset", e, sources[0].components, selector, sources)


@rule("PaddedBatchDataset")
def _padded_batch(
    e: Emitter, source: Value, size: Value, drop: Value, padding: list[Value]
) -> Value:
    sizes, fillers = padding[: len(padding) // 2], padding[len(padding) // 2 :]
    return _dataset("PaddedBatchDatasetV2", e, fillers, source, size, sizes, fillers, drop)


# Datasets with functions


def _applied(
    e: Emitter, role: str, f: Program, source: Value | None, captures: list[Value]
) -> tuple[str, list[Value]]:
    """The name and the results of a function of a source's element and some captures."""
    if source and not source.components:
        raise NoForm
    function = Function(e, role, [*(source.components if source else ()), *captures], f)
    return function.returning(function.results), function.results


@rule("MapDataset")
def _map(e: Emitter, source: Value, captures: list[Value], f: Program) -> Value:
    name, results = _applied(e, "map", f, source, captures)
    return _dataset("MapDataset", e, results, source, captures, f=name)


@rule("FilterDataset")
def _filter(e: Emitter, source: Value, captures: list[Value], f: Program) -> Value:
    name, _ = _applied(e, "predicate", f, source, captures)
    return _alike("FilterDataset", e, source, captures, predicate=name)


@rule("InterleaveDataset")
def _interleave(
    e: Emitter, source: Value, captures: list[Value], *lengths: Value, f: Program
) -> Value:
    name, (made,) = _applied(e, "interleave", f, source, captures)
    return _dataset("InterleaveDataset", e, made.components, source, captures, *lengths, f=name)


@rule("FoldDataset")
def _fold(e: Emitter, source: Value, captures: list[Value], f: Program, carried: int) -> Value:
    """TensorFlow's function takes the state before the element."""
    if not source.components:
        raise NoForm
    start, others = captures[:carried], captures[carried:]
    step = Function(e, "scan", [x._replace(shape=None) for x in start])
    element, state = list(map(step.argument, source.components)), step.arguments
    given = [*element, *state, *map(step.argument, others)]
    results = step.run(f, list(map(Value.known_as, given, map(f.type_of, f.inputs))))
    name = step.returning(results)
    return _dataset("ScanDataset", e, results[carried:], source, start, others, f=name)


@rule("LastElement")
def _last(
    e: Emitter,
    source: Value,
    component_types: tuple[DType, ...],
    shapes: tuple[Shape, ...],
    only: bool,
) -> list[Value]:
    like = _like(*component_types)
    if only:
        stated = {"output_types": component_types, "output_shapes": shapes}
        return e.outputs("DatasetToSingleElement", source, **stated)
    step = Function(e, "reduce", [*like, *like])
    name = step.returning(step.arguments[len(like) :])
    start = [e.typed([], dtype) for dtype in component_types]
    return e.outputs("ReduceDataset", source, start, [], f=name, **_elements(like))


@rule("GroupByWindowDataset")
def _group_by_window(e: Emitter, source: Value, captures: list[Value], f: Program) -> Value:
    """An element here brings its window's size. TensorFlow asks for it by key: a table tells it."""
    if not source.components:
        raise NoForm
    element, shared = source.components, e.document.unique(f"{e.name}/sizes")
    sizes = e("MutableHashTableV2", key_dtype=int64, value_dtype=int64, shared_name=shared)

    keying = Function(e, "key", [*element, sizes])
    key, size, *_, table = keying.arguments
    keying.emitter.outputs("LookupTableInsertV2", table, key, size)
    keying.emitter.controls = [keying.emitter.node_defs[-1].name]
    key_func = keying.returning([keying.emitter("Identity", key)])

    sizing = Function(e, "window_size", [element[0], sizes])
    key, table = sizing.arguments
    size_func = sizing.returning([sizing.emitter("LookupTableFindV2", table, key, 0, Tout=int64)])

    stripping, reducing = Function(e, "map", element), Function(e, "reduce", [element[0], source])
    (key, window), strip = reducing.arguments, stripping.returning(stripping.arguments[2:])
    window = _dataset("MapDataset", reducing.emitter, source.components[2:], window, [], f=strip)
    (made,) = reducing.run(f, [key._replace(shape=()), window, *map(reducing.argument, captures)])
    return _dataset(
        "GroupByWindowDataset",
        *(e, made.components, source, [sizes], captures, [sizes]),
        key_func=key_func,
        reduce_func=reducing.returning([made]),
        window_size_func=size_func,
    )


# Iterators


def _giving(e: Emitter, iterator: Value, components: Sequence[Value]) -> Value:
    """The handle of an iterator, which is now known to give elements like these."""
    if iterator.dtype is not RESOURCE:
        return e("IteratorFromStringHandleV2", iterator, **_elements(components))
    if components and iterator.declaration:
        for name, value in _elements(components).items():
            set_attr(iterator.declaration, name, _KINDS[name], value)
    return iterator


@rule("IteratorV2")
def _iterator(e: Emitter, shared_name: str) -> Value:
    shared = "" if shared_name == e.name else shared_name
    return e("IteratorV2", shared_name=shared, container="", **_elements(_like(int64)))


@rule("OneShotIterator")
def _one_shot(e: Emitter, shared_name: str, f: Program) -> Value:
    name, (made,) = _applied(e, "dataset", f, None, [])
    return e("OneShotIterator", dataset_factory=name, **_elements(made.components or _like(int64)))


@rule("MakeIterator")
def _start(e: Emitter, dataset: Value, iterator: Value) -> list[Value]:
    return e.outputs("MakeIterator", dataset, _giving(e, iterator, dataset.components))


@rule("IteratorGetNext")
def _get_next(
    e: Emitter, iterator: Value, component_types: tuple[DType, ...], shapes: tuple[Shape, ...]
) -> list[Value]:
    handle = _giving(e, iterator, _like(*component_types))
    return e.outputs("IteratorGetNext", handle, output_types=component_types, output_shapes=shapes)


@rule("Identity")
def _identity(e: Emitter, x: Value) -> Value:
    """A copy of an iterator's handle is the string that can be fetched and fed in its place."""
    if x.declaration and x.declaration.op in ("IteratorV2", "OneShotIterator"):
        return e("IteratorToStringHandle", x)
    return e("Identity", x)._replace(components=x.components, declaration=x.declaration)
