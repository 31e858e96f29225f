"""Batches of the elements that queue runners compute."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import ShapeLike, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.indexing import boolean_mask
from graphflow._src.ops.queues import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue
from graphflow._src.queue_runners.queue_runner import QueueRunner, add_queue_runner
from graphflow_format.ir.dtypes import DType, bool_

# Makes a queue from its dtypes and shapes.
_MakeQueue = Callable[[list[DType], list[TensorShape]], QueueBase]
# The tensors of one example, or with `enqueue_many` of several.
Example = Sequence[TensorLike] | Mapping[str, TensorLike]


def _in_order(capacity: int, dynamic_pad: bool, shared_name: str | None) -> _MakeQueue:
    kind = PaddingFIFOQueue if dynamic_pad else FIFOQueue
    return lambda dtypes, shapes: kind(capacity, dtypes, shapes, shared_name=shared_name)


def _shuffled(capacity: int, least: int, seed: int | None, shared_name: str | None) -> _MakeQueue:
    return lambda dtypes, shapes: RandomShuffleQueue(
        capacity, least, dtypes, shapes, None, seed, shared_name
    )


def _element_shapes(
    sources: list[list[Tensor]], shapes: Sequence[ShapeLike] | None, many: bool
) -> list[TensorShape]:
    merged = [TensorShape(shape) for shape in shapes or [None] * len(sources[0])]
    for tensors in sources:
        if [x.dtype for x in tensors] != [x.dtype for x in sources[0]]:
            raise TypeError("Each list of tensors must have the same dtypes")
        found = [x.shape.with_rank_at_least(1)[1:] if many else x.shape for x in tensors]
        merged = [a.merge_with(b) for a, b in zip(merged, found, strict=True)]
    return merged


def _enqueue(
    queue: QueueBase, tensors: list[Tensor], many: bool, keep_input: TensorLike
) -> Operation:
    if keep_input is True:
        return queue.enqueue_many(tensors) if many else queue.enqueue(tensors)
    keep = convert_to_tensor(keep_input, bool_)
    if keep.type.rank not in (0, int(many)):
        raise ValueError("keep_input must be a scalar or, with enqueue_many, a vector")
    rows = tensors if many else [arrays.expand_dims(x, 0) for x in tensors]
    mask = arrays.broadcast_to(keep, [arrays.dimension(rows[0], 0)])
    return queue.enqueue_many([boolean_mask(x, mask) for x in rows])


def _batched(
    make_queue: _MakeQueue,
    given: Sequence[Any],
    threads: int,
    keep_input: TensorLike,
    batch_size: TensorLike,
    many: bool,
    shapes: Sequence[ShapeLike] | None,
    smaller_last: bool,
    name: str,
) -> object:
    """Each of `given`, a list or a dict of tensors, is enqueued by that many threads."""
    if not given or not len(given[0]):
        raise ValueError("Expected at least one tensor to batch")
    keys = sorted(given[0], key=str) if isinstance(given[0], Mapping) else None
    if keys and any(set(x) != set(keys) for x in given):
        raise ValueError("Each dict of tensors must have the same keys")
    lists = [[x[key] for key in keys] if keys else list(x) for x in given]
    with name_scope(name, None, lists) as scope:
        sources = [[convert_to_tensor(x) for x in tensors] for tensors in lists]
        queue = make_queue([x.dtype for x in sources[0]], _element_shapes(sources, shapes, many))
        enqueues = [_enqueue(queue, tensors, many, keep_input) for tensors in sources]
        add_queue_runner(QueueRunner(queue, enqueues * threads))
        result = (queue.dequeue_up_to if smaller_last else queue.dequeue_many)(batch_size, scope)
    if keys:
        return dict(zip(keys, result if len(keys) > 1 else [result], strict=True))
    return result


def maybe_batch(
    tensors: Example,
    keep_input: TensorLike,
    batch_size: TensorLike,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `batch`, but leaves out the examples for which `keep_input` is False."""
    queue = _in_order(capacity, dynamic_pad, shared_name)
    options = batch_size, enqueue_many, shapes, allow_smaller_final_batch, name or "batch"
    return _batched(queue, [tensors], num_threads, keep_input, *options)


def maybe_batch_join(
    tensors_list: Sequence[Example],
    keep_input: TensorLike,
    batch_size: TensorLike,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `batch_join`, but leaves out the examples for which `keep_input` is False."""
    queue = _in_order(capacity, dynamic_pad, shared_name)
    options = batch_size, enqueue_many, shapes, allow_smaller_final_batch, name or "batch_join"
    return _batched(queue, tensors_list, 1, keep_input, *options)


def maybe_shuffle_batch(
    tensors: Example,
    batch_size: TensorLike,
    capacity: int,
    min_after_dequeue: int,
    keep_input: TensorLike,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `shuffle_batch`, but leaves out the examples for which `keep_input` is False."""
    queue = _shuffled(capacity, min_after_dequeue, seed, shared_name)
    options = batch_size, enqueue_many, shapes, allow_smaller_final_batch, name or "shuffle_batch"
    return _batched(queue, [tensors], num_threads, keep_input, *options)


def maybe_shuffle_batch_join(
    tensors_list: Sequence[Example],
    batch_size: TensorLike,
    capacity: int,
    min_after_dequeue: int,
    keep_input: TensorLike,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `shuffle_batch_join`, but leaves out the examples for which `keep_input` is False."""
    queue = _shuffled(capacity, min_after_dequeue, seed, shared_name)
    options = batch_size, enqueue_many, shapes, allow_smaller_final_batch
    return _batched(queue, tensors_list, 1, keep_input, *options, name or "shuffle_batch_join")


def batch(
    tensors: Example,
    batch_size: TensorLike,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Batches of `tensors`, in order, from a queue that `num_threads` threads fill.

    The result is a list or a dict, as `tensors` is. For a list of one, it is that tensor alone.
    """
    return maybe_batch(
        tensors, True, batch_size, num_threads, capacity, enqueue_many, shapes, dynamic_pad,
        allow_smaller_final_batch, shared_name, name,
    )  # fmt: skip


def batch_join(
    tensors_list: Sequence[Example],
    batch_size: TensorLike,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `batch`, with one thread for each item of `tensors_list`."""
    return maybe_batch_join(
        tensors_list, True, batch_size, capacity, enqueue_many, shapes, dynamic_pad,
        allow_smaller_final_batch, shared_name, name,
    )  # fmt: skip


def shuffle_batch(
    tensors: Example,
    batch_size: TensorLike,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `batch`, but draws at random from a queue that keeps `min_after_dequeue` examples."""
    return maybe_shuffle_batch(
        tensors, batch_size, capacity, min_after_dequeue, True, num_threads, seed, enqueue_many,
        shapes, allow_smaller_final_batch, shared_name, name,
    )  # fmt: skip


def shuffle_batch_join(
    tensors_list: Sequence[Example],
    batch_size: TensorLike,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `shuffle_batch`, with one thread for each item of `tensors_list`."""
    return maybe_shuffle_batch_join(
        tensors_list, batch_size, capacity, min_after_dequeue, True, seed, enqueue_many, shapes,
        allow_smaller_final_batch, shared_name, name,
    )  # fmt: skip
