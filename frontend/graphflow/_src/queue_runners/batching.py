"""Batches of the elements that queue runners compute."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor, convert_to_tensor_or_sparse_tensor
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import ShapeLike, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.boxed_sparse import (
    deserialize_many_sparse,
    serialize_many_sparse,
    serialize_sparse,
)
from graphflow._src.ops.indexing import boolean_mask
from graphflow._src.ops.queues import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue
from graphflow._src.queue_runners.queue_runner import QueueRunner, add_queue_runner
from graphflow_format.ir.dtypes import DType, bool_

# The tensors of one example, or with `enqueue_many` of several.
Example = Sequence[TensorLike | SparseTensor] | Mapping[str, TensorLike | SparseTensor]


class _MakeQueue(NamedTuple):
    make: Callable[[list[DType], list[TensorShape]], QueueBase]
    padded: bool = False


def _in_order(capacity: int, dynamic_pad: bool, shared_name: str | None) -> _MakeQueue:
    kind = PaddingFIFOQueue if dynamic_pad else FIFOQueue
    return _MakeQueue(functools.partial(kind, capacity, shared_name=shared_name), dynamic_pad)


def _shuffled(capacity: int, least: int, seed: int | None, shared_name: str | None) -> _MakeQueue:
    return _MakeQueue(
        functools.partial(RandomShuffleQueue, capacity, least, seed=seed, shared_name=shared_name)
    )


def _element_shapes(
    sources: list[list[Tensor]], shapes: Sequence[ShapeLike] | None, many: bool, padded: bool
) -> list[TensorShape]:
    if any([x.dtype for x in tensors] != [x.dtype for x in sources[0]] for tensors in sources):
        raise TypeError("Each list of tensors must have the same dtypes")
    merged = []
    for given, *column in zip(shapes or [None] * len(sources[0]), *sources, strict=True):
        found = [x.shape.with_rank_at_least(1)[1:] if many else x.shape for x in column]
        ranked = [x for x in found if x.rank is not None] or found
        join = TensorShape.most_specific_compatible_shape if padded else TensorShape.merge_with
        merged.append(TensorShape(given).merge_with(functools.reduce(join, ranked)))
    return merged


def _carrier(x: Tensor | SparseTensor, many: bool) -> Tensor:
    """A queue holds a sparse tensor as strings."""
    if isinstance(x, Tensor):
        return x
    if many and x.shape.rank == 1:  # a row must have an axis, so each gets one of length 1
        x = SparseTensor(arrays.pad(x.indices, [[0, 0], [0, 1]]), x.values, [x.dense_shape[0], 1])
    return serialize_many_sparse(x) if many else serialize_sparse(x)


def _unpacked(batch: Tensor, like: Tensor | SparseTensor, many: bool) -> Tensor | SparseTensor:
    if isinstance(like, Tensor):
        return batch
    rank = like.shape.rank
    if many and rank == 1:
        rows = deserialize_many_sparse(batch, like.dtype, 2)
        return SparseTensor(rows.indices[:, :1], rows.values, rows.dense_shape[:1])
    return deserialize_many_sparse(batch, like.dtype, rank and rank + (not many))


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
        originals = [[*map(convert_to_tensor_or_sparse_tensor, tensors)] for tensors in lists]
        sources = [[_carrier(x, many) for x in tensors] for tensors in originals]
        if shapes:
            pairs = zip(originals[0], shapes, strict=True)
            shapes = [shape if isinstance(x, Tensor) else None for x, shape in pairs]
        sizes = _element_shapes(sources, shapes, many, make_queue.padded)
        queue = make_queue.make([x.dtype for x in sources[0]], sizes)
        enqueues = [_enqueue(queue, tensors, many, keep_input) for tensors in sources]
        add_queue_runner(QueueRunner(queue, enqueues * threads))
        taken = (queue.dequeue_up_to if smaller_last else queue.dequeue_many)(batch_size, scope)
        batches = zip(nest.flatten(taken), originals[0], strict=True)
        results = [_unpacked(batch, like, many) for batch, like in batches]
    if keys:
        return dict(zip(keys, results, strict=True))
    return results if len(results) > 1 else results[0]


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
