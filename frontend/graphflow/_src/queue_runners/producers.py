"""Queues that runners fill with the rows of a tensor, epoch after epoch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from graphflow._src.core.build import constant, convert_to_tensor
from graphflow._src.core.scopes import GraphKeys, control_dependencies, name_scope
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import ShapeLike, TensorLike
from graphflow._src.ops import arrays, random, state
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import gather
from graphflow._src.ops.parsing import matching_files
from graphflow._src.ops.queues import FIFOQueue
from graphflow._src.queue_runners.queue_runner import QueueRunner, add_queue_runner
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import int64, string

Limited = TypeVar("Limited", bound=TensorLike)

_LOCAL = [GraphKeys.LOCAL_VARIABLES]


def match_filenames_once(pattern: TensorLike, name: str | None = None) -> Variable:
    """A local variable that holds the names of the files that match."""
    with name_scope(name, "matching_filenames", [pattern]) as scope:
        return Variable(matching_files(pattern), False, _LOCAL, validate_shape=False, name=scope)


def limit_epochs(
    tensor: Limited, num_epochs: int | None = None, name: str | None = None
) -> Limited | Tensor:
    """`tensor`, until it has been computed `num_epochs` times, and then an OutOfRangeError."""
    if num_epochs is None:
        return tensor
    if num_epochs <= 0:
        raise ValueError(f"num_epochs must be > 0, not {num_epochs}")
    with name_scope(name, "limit_epochs", [tensor]) as scope:
        epochs = Variable(constant(0, int64), False, _LOCAL, name="epochs")
        with control_dependencies([state.count_up_to(epochs, num_epochs)]):
            return arrays.identity(tensor, scope)


def input_producer(
    input_tensor: TensorLike,
    element_shape: ShapeLike = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    summary_name: str | None = None,
    name: str | None = None,
    cancel_op: Operation | None = None,
) -> FIFOQueue:
    """A queue that a runner fills with the rows of `input_tensor`, for `num_epochs` or for ever."""
    with name_scope(name, "input_producer", [input_tensor]) as scope:
        rows = convert_to_tensor(input_tensor, name="input_tensor")
        shape = rows.shape[1:].merge_with(element_shape)
        if not shape.is_fully_defined():
            raise ValueError("Give element_shape, or an input_tensor whose rows have a known shape")
        if shuffle:
            rows = random.shuffle(rows, seed)
        rows = limit_epochs(rows, num_epochs)
        queue = FIFOQueue(capacity, [rows.dtype], [shape], shared_name=shared_name, name=scope)
        add_queue_runner(QueueRunner(queue, [queue.enqueue_many([rows])], cancel_op=cancel_op))
        return queue


def _not_empty(rows: Tensor) -> Tensor:
    """A runner would enqueue an empty tensor for ever."""
    problem = "There is nothing to produce: the input is empty. Does its pattern match no file?"
    if rows.type.shape == (0,):
        raise ValueError(problem)
    if rows.shape.is_fully_defined():
        return rows
    return checked(rows, arrays.size(rows) > 0, problem)


def string_input_producer(
    string_tensor: TensorLike,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
    cancel_op: Operation | None = None,
) -> FIFOQueue:
    """A queue that a runner fills with strings, such as file names, once for each epoch."""
    with name_scope(name, "input_producer", [string_tensor]) as scope:
        names = convert_to_tensor(string_tensor, string)
        if names.type.shape == ():
            raise ValueError("string_input_producer takes a list of strings, not one string")
        return input_producer(
            _not_empty(names),
            [],
            num_epochs,
            shuffle,
            seed,
            capacity,
            shared_name,
            None,
            scope,
            cancel_op,
        )


def range_input_producer(
    limit: TensorLike,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    """A queue that a runner fills with 0 to `limit` - 1, for `num_epochs` or for ever."""
    with name_scope(name, "input_producer", [limit]) as scope:
        numbers = arrays.range(limit)
        numbers = numbers if num_epochs else _not_empty(numbers)
        return input_producer(
            numbers, [], num_epochs, shuffle, seed, capacity, shared_name, None, scope
        )


def slice_input_producer(
    tensor_list: Sequence[TensorLike],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """One row of each tensor, at an index that each run takes from a queue."""
    with name_scope(name, "input_producer", tensor_list):
        tensors = [convert_to_tensor(x) for x in tensor_list]
        if not tensors:
            raise ValueError("slice_input_producer needs at least one tensor")
        count = arrays.dimension(tensors[0], 0)
        row = range_input_producer(
            count, num_epochs, shuffle, seed, capacity, shared_name
        ).dequeue()
        return [gather(x, row) for x in tensors]
