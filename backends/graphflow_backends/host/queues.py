"""Queue ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.inputs.elements import padded
from graphflow_backends.host.inputs.queues import Queue, ShuffleQueue
from graphflow_backends.host.table import BINDERS, HostKernel, binder, kernel
from graphflow_backends.planner.handover import DEFERRED, IN_TURNS
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, as_dtype
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import Dims, Shape, TensorType
from graphflow_format.ops.random import SEEDS
from graphflow_format.ops.sources import zero


def _declare(node: Node, context: Context) -> HostKernel:
    """Ops with one `shared_name` give one queue, so they must agree on all else."""
    kind = ShuffleQueue if node.op == "RandomShuffleQueueV2" else Queue
    name = node.attrs["shared_name"].encode()
    handle = np.array(name, object)
    context.store.resource(
        name, lambda: kind(node.attrs, context.waits, node.op == "PaddingFIFOQueueV2")
    )
    queue = context.store.find(handle, Queue)
    for key in ("capacity", "min_after_dequeue", "component_types", "shapes", "seed", "seed2"):
        mine, first = node.attrs.get(key), queue.attrs.get(key)
        if mine != first and not (key in SEEDS and not any(map(node.attrs.get, SEEDS))):
            raise InvalidArgumentError.because(
                f"The shared queue '{queue.name}' has {key} {first}, and not {mine}"
            )
    return lambda: [handle.copy()]


def _require_fit(queue: Queue, found: Sequence[tuple[np.dtype[np.generic], Shape]]) -> None:
    wanted = list(zip(queue.dtypes, queue.shapes, strict=True))
    if len(found) != len(wanted) or not all(
        a[0] == b[0] and shapes.compatible(a[1], b[1]) for a, b in zip(found, wanted, strict=True)
    ):
        said = [", ".join(str(TensorType(as_dtype(d), s)) for d, s in x) for x in (wanted, found)]
        raise InvalidArgumentError.because(f"Queue '{queue.name}' holds {said[0]}, not {said[1]}")


def _enqueue(node: Node, context: Context) -> HostKernel:
    many, wait = node.op == "QueueEnqueueManyV2", DEFERRED not in node.attrs
    in_turns = IN_TURNS in node.attrs
    accepted: object = None  # the last queue and shapes, which need no checking again

    def enqueue(handle: Array, *components: Array) -> list[Array]:
        nonlocal accepted
        queue = context.store.find(handle, Queue)
        if not components:
            queue.put([])
            return []
        if (given := (queue, [x.shape for x in components])) != accepted:
            if many and (len({x.shape[:1] for x in components}) > 1 or not components[0].ndim):
                raise InvalidArgumentError.because("The components must have one first dimension")
            _require_fit(queue, [(x.dtype, x.shape[many:]) for x in components])
            accepted = given
        element = [x.copy() if x.ndim else x[()] for x in components]
        queue.put(list(zip(*element, strict=True)) if many else [element], wait, in_turns)
        return []

    return enqueue


def _source(node: Node, context: Context) -> Callable[[Array], Queue]:
    """Finds the queue of a dequeue, which must hold what the op says that it gives."""
    declared = [(x.numpy, None) for x in node.attrs["component_types"]]
    dtypes = [dtype for dtype, _ in declared]

    def find(handle: Array) -> Queue:
        queue = context.store.find(handle, Queue)
        if queue.dtypes != dtypes:
            _require_fit(queue, declared)
        return queue

    return find


@binder("QueueDequeueV2")
def _dequeue(node: Node, context: Context) -> HostKernel:
    find = _source(node, context)

    def dequeue(handle: Array) -> list[Array]:
        queue = find(handle)
        return list(map(np.asarray, queue.take(1)[0], queue.dtypes))

    return dequeue


def _stacked(values: Sequence[Array], dtype: np.dtype[np.generic], shape: Dims) -> Array:
    if not values:
        return np.empty((0, *(size or 0 for size in shape)), dtype)
    if None in shape:
        return padded(values, dtype, shape, zero(as_dtype(dtype)))
    return np.array(values, dtype)


def _dequeue_batch(node: Node, context: Context) -> HostKernel:
    find, partial = _source(node, context), node.op == "QueueDequeueUpToV2"

    def dequeue(handle: Array, count: Array) -> list[Array]:
        queue = find(handle)
        if count.ndim or count < 0:
            raise InvalidArgumentError.because(f"Cannot dequeue {count} elements")
        if None in queue.shapes or not (queue.pads or all(map(shapes.is_known, queue.shapes))):
            raise InvalidArgumentError.because(
                f"Queue '{queue.name}' gives batches only if it is made with `shapes`"
            )
        elements = queue.take(int(count), partial)
        columns = zip(*elements, strict=True) if elements else [()] * len(queue.dtypes)
        return list(map(_stacked, columns, queue.dtypes, queue.shapes))

    return dequeue


BINDERS.update(
    FIFOQueueV2=_declare,
    PaddingFIFOQueueV2=_declare,
    RandomShuffleQueueV2=_declare,
    QueueEnqueueV2=_enqueue,
    QueueEnqueueManyV2=_enqueue,
    QueueDequeueManyV2=_dequeue_batch,
    QueueDequeueUpToV2=_dequeue_batch,
)


@kernel("QueueCloseV2")
def _close(node: Node, context: Context, handle: Array) -> list[Array]:
    context.store.find(handle, Queue).close(node.attrs["cancel_pending_enqueues"])
    return []


@binder("QueueSizeV2")
def _size(node: Node, context: Context) -> HostKernel:
    return lambda handle: [np.array(context.store.find(handle, Queue).size(), np.int32)]


@binder("QueueIsClosedV2")
def _is_closed(node: Node, context: Context) -> HostKernel:
    return lambda handle: [np.array(context.store.find(handle, Queue).closed)]
