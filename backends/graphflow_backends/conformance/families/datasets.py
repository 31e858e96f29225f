"""Datasets and iterators. Each case reads the first element of a dataset."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphflow_backends.conformance.families.programs import Sketch, covers
from graphflow_backends.conformance.families.queues import file_of
from graphflow_backends.conformance.families.strings import texts
from graphflow_backends.conformance.runner import Trial
from graphflow_format.ir.dtypes import as_dtype, int64, variant
from graphflow_format.ir.program import Program, Ref
from graphflow_format.tensorflow.records import frame


def _constants(s: Sketch, *values: object) -> list[Ref]:
    return [s.constant(np.asarray(value)) for value in values]


def _range(s: Sketch, start: int = 0, stop: int = 6) -> Ref:
    return s.op("RangeDataset", *_constants(s, start, stop, 1))


def _case(
    op: str, make: Callable[[Sketch], Ref], *expected: object, also: tuple[str, ...] = ()
) -> None:
    """`expected` is one batch of all the elements, for each component."""
    outputs = [np.asarray(x) for x in expected]

    @covers("datasets", op, *also)
    def _elements() -> Trial:
        s = Sketch()
        iterator = s.op("IteratorV2", shared_name="iterator")
        start = s.op(
            "MakeIterator", s.op("BatchDataset", make(s), *_constants(s, 99, False)), iterator
        )
        dtypes = tuple(as_dtype(x.dtype) for x in outputs)
        shapes = tuple(x.shape for x in outputs)
        element, _ = s.op(
            "IteratorGetNext", iterator, after=(start,), component_types=dtypes, shapes=shapes
        )
        return Trial(s.program(*((element, index) for index in range(len(outputs)))), [], outputs)


def _of_range(op: str, arguments: tuple[object, ...], *expected: object, **attrs: Any) -> None:
    _case(op, lambda s: s.op(op, _range(s), *_constants(s, *arguments), **attrs), *expected)


def _function(op: str, *constants: object) -> Program:
    """An op of the element, of the op's one capture, and of constants."""
    s = Sketch(op)
    return s.program(s.op(op, s.input(int64, ()), s.input(int64, ()), *_constants(s, *constants)))


_case(
    "RangeDataset",
    _range,
    range(6),
    also=("IteratorV2", "MakeIterator", "IteratorGetNext", "BatchDataset"),
)
_case(
    "TensorDataset", lambda s: s.op("TensorDataset", *_constants(s, [1, 2], 0.5)), [[1, 2]], [0.5]
)
_case("TensorSliceDataset", lambda s: s.op("TensorSliceDataset", *_constants(s, [1, 2])), [1, 2])
_case(
    "GeneratorDataset",
    lambda s: s.op("GeneratorDataset", *_constants(s, 4), generator=lambda n: [[np.array(-n)]]),
    [-4],
)
_case(
    "TextLineDataset",
    lambda s: s.op(
        "TextLineDataset", s.constant(texts(file_of("lines", b"a\r\n\nb"))), compression_type=""
    ),
    texts([b"a", b"", b"b"]),
)
_case(
    "CsvRecordDataset",
    lambda s: s.op(
        "CsvRecordDataset",
        s.constant(texts(file_of("table", b'title\n"a\nb"\r\n\nc'))),
        compression_type="",
        header=True,
        use_quote_delim=True,
        empty_line="",
    ),
    texts([b'"a\nb"', b"c"]),
)
_case(
    "TFRecordDataset",
    lambda s: s.op(
        "TFRecordDataset", s.constant(texts(file_of("framed", frame(b"a")))), compression_type=""
    ),
    texts([b"a"]),
)
_case(
    "FixedLengthRecordDataset",
    lambda s: s.op(
        "FixedLengthRecordDataset",
        *_constants(s, texts(file_of("records", b"<aabb")), 2, 1, 0),
        compression_type="",
    ),
    texts([b"aa", b"bb"]),
)
_case("ZipDataset", lambda s: s.op("ZipDataset", _range(s), _range(s, 4)), [0, 1], [4, 5])
_case(
    "ConcatenateDataset",
    lambda s: s.op("ConcatenateDataset", _range(s, 4), _range(s, 5)),
    [4, 5, 5],
)
_case(
    "UnbatchDataset",
    lambda s: s.op("UnbatchDataset", s.op("TensorDataset", *_constants(s, [1, 2]))),
    [1, 2],
)
_case(
    "IgnoreErrorsDataset",
    lambda s: s.op(
        "IgnoreErrorsDataset",
        s.op(
            "TextLineDataset", s.constant(texts([b"", file_of("line", b"a")])), compression_type=""
        ),
    ),
    texts([b"a"]),
)
_case(
    "PaddedBatchDataset",
    lambda s: s.op(
        "PaddedBatchDataset",
        s.op("TensorDataset", *_constants(s, [1])),
        *_constants(s, 2, False, [3], 9),
    ),
    [[[1, 9, 9]]],
)
_of_range("MapDataset", (3,), range(0, 18, 3), f=_function("Mul"))
_of_range("FilterDataset", (3,), [4, 5], f=_function("Greater"))
_of_range("InterleaveDataset", (3, 2, 1), [0, 1, 1, 2, 2, 2], f=_function("RangeDataset", 1))
_of_range("ShardDataset", (4, 1), [1, 5])
_of_range("RepeatDataset", (2,), [*range(6)] * 2)
_of_range("SkipDataset", (4,), [4, 5])
_of_range("TakeDataset", (2,), [0, 1])
_of_range("CacheDataset", (), range(6))
# TensorFlow's order for `shuffle(4, seed=3)`.
_case(
    "ShuffleDataset",
    lambda s: s.op(
        "ShuffleDataset",
        _range(s, 0, 8),
        *_constants(s, 4),
        seed=87654321,
        seed2=3,
        reshuffle_each_iteration=True,
    ),
    [0, 3, 2, 1, 4, 6, 5, 7],
)


@covers("datasets", "OneShotIterator")
def _starts_by_itself() -> Trial:
    making, s = Sketch("making"), Sketch()
    endless = making.op("RepeatDataset", _range(making, 5), *_constants(making, -1))
    iterator = s.op("OneShotIterator", shared_name="iterator", f=making.program(endless))
    element = s.op("IteratorGetNext", iterator, component_types=(int64,), shapes=((),))
    return Trial(s.program(element), [], [np.array(5)])


def _grouped(s: Sketch) -> Ref:
    window = Sketch("window")
    _key, elements = window.input(int64, ()), window.input(variant, ())
    keyed = s.op("TensorSliceDataset", *_constants(s, [7, 3, 7, 5], [2] * 4, [0, 1, 2, 3]))
    return s.op("GroupByWindowDataset", keyed, f=window.program(elements))


_case("GroupByWindowDataset", _grouped, [0, 2, 1, 3])


def _flattened(s: Sketch, datasets: Ref) -> Ref:
    same = Sketch("same")
    f = same.program(same.input(variant, ()))
    return s.op("InterleaveDataset", datasets, *_constants(s, 1, 1), f=f)


_case(
    "NestedDataset",
    lambda s: _flattened(s, s.op("NestedDataset", _range(s, 4), _range(s, 5))),
    [4, 5, 5],
)
_case(
    "WindowDataset",
    lambda s: _flattened(s, s.op("WindowDataset", _range(s), *_constants(s, 2, 3, 2, False))),
    [0, 2, 3, 5],
)
_case(
    "DirectedInterleaveDataset",
    lambda s: s.op(
        "DirectedInterleaveDataset",
        s.op("TensorSliceDataset", *_constants(s, [1, 0, 1, 0])),
        _range(s),
        _range(s, 5),
    ),
    [5, 0, 1],
)
_case(
    "FileCacheDataset",
    lambda s: s.op("FileCacheDataset", _range(s), s.constant(texts(file_of("kept", b"")))),
    range(6),
)


def _running_sum(s: Sketch) -> Ref:
    step = Sketch("step")
    total = step.op("Add", step.input(int64, ()), step.input(int64, ()))
    f = step.program(total, total)
    return s.op("FoldDataset", _range(s, 1, 4), *_constants(s, 10), f=f, carried=1)


_case("FoldDataset", _running_sum, [11, 13, 16])


@covers("datasets", "LastElement")
def _last() -> Trial:
    s = Sketch()
    last = s.op("LastElement", _range(s), component_types=(int64,), shapes=((),), only=False)
    return Trial(s.program(last), [], [np.array(5)])


_case(
    "FedShuffleDataset",
    lambda s: s.op(
        "FedShuffleDataset",
        _range(s, 0, 8),
        *_constants(s, 4, 87654321, 3),
        reshuffle_each_iteration=True,
    ),
    [0, 3, 2, 1, 4, 6, 5, 7],
)
