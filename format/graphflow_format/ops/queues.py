"""Queues, and the readers that take their work from them.

Each is a resource of the session. One op declares it and gives its handle, a scalar string.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict, Unpack

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import ANY, STRING, DType, bool_, int32, int64, string
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ir.terms import Trait
from graphflow_format.ops.random import SEEDS
from graphflow_format.ops.schema import (
    AttrKind,
    Effect,
    Input,
    Kind,
    Rule,
    Schema,
    many,
    own,
    static,
)
from graphflow_format.ops.traits import DEQUEUES, ENQUEUES, QUEUE_READS, READER_READS

HANDLE = own(STRING, 0)
NAMED = {"shared_name": Kind.STR}
# The dtype and shape of each component of an element.
ELEMENT = {"component_types": Kind.DTYPES, "shapes": Kind.SHAPES}


def scalar(dtype: DType) -> Callable[..., TensorType]:
    """The type rule of an op that gives one scalar."""
    return lambda *inputs, **attrs: TensorType(dtype, ())


def nothing(*inputs: object, **attrs: object) -> tuple[()]:
    return ()


def element(
    *inputs: object, component_types: tuple[DType, ...], shapes: tuple[Shape, ...]
) -> list[TensorType]:
    return [TensorType(*pair) for pair in zip(component_types, shapes, strict=True)]


class _Element(TypedDict):
    component_types: tuple[DType, ...]
    shapes: tuple[Shape, ...]


def _queue(
    capacity: int,
    shared_name: str,
    min_after_dequeue: int = 0,
    seed: int = 0,
    seed2: int = 0,
    **attrs: Unpack[_Element],
) -> TensorType:
    element(**attrs)
    if min_after_dequeue < 0 or 0 <= capacity <= min_after_dequeue:
        raise ValueError(f"The capacity, {capacity}, must be greater than {min_after_dequeue}")
    return TensorType(string, ())


def _batch(handle: TensorType, count: int | None, **attrs: Unpack[_Element]) -> list[TensorType]:
    leading = shapes.checked((count,))
    return [x._replace(shape=shapes.join(leading, x.shape)) for x in element(**attrs)]


def host_op(
    name: str,
    inputs: Mapping[str, Input],
    rule: Rule,
    attrs: Mapping[str, AttrKind] | None = None,
    files: bool = False,
    traits: Sequence[Trait] = (),
    since: int = 1,
) -> None:
    effects = Effect.HOST | Effect.FILES if files else Effect.HOST
    Schema(name, inputs, rule, None, attrs or {}, effects, since, traits=traits)


# A negative capacity is no limit.
_QUEUE = NAMED | ELEMENT | {"capacity": Kind.INT}
host_op("FIFOQueueV2", {}, _queue, _QUEUE)
host_op("PaddingFIFOQueueV2", {}, _queue, _QUEUE)
host_op("RandomShuffleQueueV2", {}, _queue, _QUEUE | SEEDS | {"min_after_dequeue": Kind.INT})

_OF = {"handle": HANDLE}
for _name in ("QueueEnqueueManyV2", "QueueEnqueueV2"):
    host_op(_name, _OF | {"components": many(ANY, shared=False)}, nothing, traits=[ENQUEUES])
host_op("QueueDequeueV2", _OF, element, ELEMENT, traits=[DEQUEUES, QUEUE_READS])
host_op(
    "QueueDequeueManyV2", _OF | {"n": static(0)}, _batch, ELEMENT, traits=[DEQUEUES, QUEUE_READS]
)
host_op(
    "QueueDequeueUpToV2",
    _OF | {"n": static(0)},
    lambda x, n, **attrs: _batch(x, None, **attrs),
    ELEMENT,
    traits=[DEQUEUES, QUEUE_READS],
)
host_op("QueueCloseV2", _OF, nothing, {"cancel_pending_enqueues": Kind.BOOL})
host_op("QueueSizeV2", _OF, scalar(int32))
host_op("QueueIsClosedV2", _OF, scalar(bool_))

COMPRESSIONS = ("", "GZIP", "ZLIB")
# The lines that a read passes over. They are those that a DecodeCSV after it would refuse.
SKIPPED_LINES = ("none", "empty", "blank")

_SIZES = dict.fromkeys(["record_bytes", "header_bytes", "footer_bytes", "hop_bytes"], Kind.INT)
host_op("IdentityReaderV2", {}, scalar(string), NAMED)
host_op("WholeFileReaderV2", {}, scalar(string), NAMED, files=True)
host_op("TextLineReaderV2", {}, scalar(string), NAMED | {"skip_header_lines": Kind.INT}, files=True)
host_op(
    "FixedLengthRecordReaderV2",
    {},
    scalar(string),
    {**NAMED, **_SIZES, "encoding": COMPRESSIONS},
    files=True,
)

_READ = _OF | {"queue_handle": HANDLE}
_SKIPS = {"skipped": SKIPPED_LINES}
host_op(
    "ReaderReadV2",
    _READ,
    lambda *_, skipped: [TensorType(string, ())] * 2,
    _SKIPS,
    traits=[DEQUEUES, READER_READS],
)
host_op(
    "ReaderReadUpToV2",
    _READ | {"num_records": static(0)},
    lambda *_, skipped: [TensorType(string, (None,))] * 2,
    _SKIPS,
    traits=[DEQUEUES, READER_READS],
)
host_op("ReaderNumRecordsProducedV2", _OF, scalar(int64))
host_op("ReaderNumWorkUnitsCompletedV2", _OF, scalar(int64))
host_op("ReaderSerializeStateV2", _OF, scalar(string))
host_op("ReaderRestoreStateV2", _OF | {"state": own(STRING, 0)}, nothing)
host_op("ReaderResetV2", _OF, nothing)
