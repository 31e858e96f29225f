"""Running a step function over sequences."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphflow._src.core import nest
from graphflow._src.core.build import constant, convert_to_tensor
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import DTypeLike, Nested, TensorLike
from graphflow._src.keras.typing import Tensors
from graphflow._src.ops import arrays, functional
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.flow import bounded_loop
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.tensor_array import TensorArray


def _swapped(x: Tensor) -> Tensor:
    return arrays.transpose(x, [1, 0, *range(2, len(x.shape))])


def _where(active: Tensor, new: list[Tensor], old: list[Tensor]) -> list[Tensor]:
    return [
        where_v2(active[(..., *[None] * (len(x.shape) - len(active.shape)))], x, y)
        for x, y in zip(new, old, strict=True)
    ]


def map_fn(
    fn: Callable[..., Tensors],
    elems: Nested[TensorLike],
    name: str | None = None,
    dtype: Nested[DTypeLike] | None = None,
) -> Tensors:
    """`fn` of each row of `elems`. `dtype` is that of the results, if it is another."""
    results: Tensors = functional.map_fn(fn, elems, dtype, name=name)
    return results


def rnn(
    step_function: Callable[..., tuple[Tensors, Tensors]],
    inputs: Nested[Operand],
    initial_states: Sequence[Nested[Operand]],
    go_backwards: bool = False,
    mask: Operand | None = None,
    constants: Sequence[Operand] | None = None,
    unroll: bool = False,
    input_length: int | None = None,
    time_major: bool = False,
    zero_output_for_mask: bool = False,
) -> tuple[Tensors, Tensors, list[Tensors]]:
    """The last output, all outputs and the last states of `step_function(inputs, states)`.

    A masked step keeps the states, and repeats the output before it unless that is to be zero.
    `input_length` is a hint that changes no result.
    """
    given = nest.flatten(inputs) + ([] if mask is None else [cast(mask, "bool")])
    sequences = [convert_to_tensor(x) if time_major else _swapped(x) for x in given]
    if go_backwards:
        sequences = [arrays.reverse(x, [0]) for x in sequences]
    count = arrays.dimension(sequences[0], 0)
    states = [convert_to_tensor(x) for x in nest.flatten(initial_states)]

    def call(items: list[Tensor], states: list[Tensor]) -> tuple[Tensors, Tensors]:
        x = nest.pack_sequence_as(inputs, items if mask is None else items[:-1])
        return step_function(
            x, (*nest.pack_sequence_as(initial_states, states), *(constants or ()))
        )

    # One step outside the loop shows what the outputs are like, and makes what all steps share.
    first, _ = call([x[0] for x in sequences], states)
    last = zeros = [arrays.zeros_like(y) for y in nest.flatten(first)]

    def step(items: list[Tensor], last: list[Tensor], states: list[Tensor]) -> list[list[Tensor]]:
        outputs, new = map(nest.flatten, call(items, states))
        if mask is not None:
            outputs = _where(items[-1], outputs, zeros if zero_output_for_mask else last)
            new = _where(items[-1], new, states)
        for after, before in zip(outputs + new, last + states, strict=True):
            after.set_shape(before.shape)
        return [outputs, new]

    if unroll:
        if not isinstance(count, int):
            raise ValueError("Unrolling needs a number of steps that is known beforehand")
        history = []
        for items in zip(*map(arrays.unstack, sequences), strict=True):
            last, states = step(list(items), last, states)
            history.append(last)
        stacks = [arrays.stack(column) for column in zip(*history, strict=True)]
    else:
        sources = [TensorArray(x.dtype, count).unstack(x) for x in sequences]
        sinks = [TensorArray(y.dtype, count, element_shape=y.shape) for y in last]

        def body(time: Tensor, sinks: list[TensorArray], *carried: list[Tensor]) -> list[object]:
            outputs, new = step([source.read(time) for source in sources], *carried)
            written = [sink.write(time, y) for sink, y in zip(sinks, outputs, strict=True)]
            return [time + 1, written, outputs, new]

        start = [constant(0, name="time"), sinks, last, states]
        _, sinks, last, states = bounded_loop(lambda time, *_: time < count, body, start)
        stacks = [sink.stack() for sink in sinks]
        for stack, y in zip(stacks, last, strict=True):
            stack.set_shape(sequences[0].shape[:1].concatenate(y.shape))
    outputs = stacks if time_major else [_swapped(x) for x in stacks]
    ends = nest.pack_sequence_as(list(initial_states), states)
    return nest.pack_sequence_as(first, last), nest.pack_sequence_as(first, outputs), ends
