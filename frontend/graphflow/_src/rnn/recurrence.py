"""Running a cell over sequences: unrolled, or in a loop."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from graphflow._src.core import nest
from graphflow._src.core.build import constant, convert_to_tensor
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.naming import composite, hidden, named, was_at
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, Nested, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.flow import bounded_loop, while_loop
from graphflow._src.ops.indexing import where, where_v2
from graphflow._src.ops.reductions import reduce_all, reduce_max
from graphflow._src.ops.sequences import reverse_sequence
from graphflow._src.ops.tensor_array import TensorArray
from graphflow._src.rnn.base import RNNCell, State, Stepped, require_cell, size_as_shape
from graphflow._src.variables.scopes import ScopeLike, variable_scope
from graphflow_format.ir.dtypes import int32

_S = TypeVar("_S", bound=State)


def as_tensors(structure: State) -> Any:
    return nest.map_structure(
        lambda x: x if isinstance(x, TensorArray) else convert_to_tensor(x), structure
    )


def _first_state(
    cell: RNNCell, given: State | None, batch_size: TensorLike, dtype: DTypeLike | None
) -> State:
    require_cell(cell)
    if given is None:
        if dtype is None:
            raise ValueError("If there is no initial_state, you must give a dtype")
        given = cell.zero_state(batch_size, dtype)
    with hidden():
        state: State = as_tensors(given)
    return state


def _lengths(sequence_length: TensorLike | None, batch_size: TensorLike) -> Tensor | None:
    if sequence_length is None:
        return None
    lengths = m.cast(sequence_length, int32)
    if not lengths.shape.is_compatible_with([batch_size if isinstance(batch_size, int) else None]):
        raise ValueError(
            f"sequence_length must have one length for each sequence, not shape {lengths.shape}"
        )
    # As in TensorFlow, the lengths do not fix the static batch size of the results.
    return arrays.placeholder_with_default(lengths, [None], "sequence_length")


def past_the_end(
    finished: Tensor, output: Nested[Tensor], old_state: State, state: State
) -> Stepped:
    """The output and state of a step, in which finished sequences give zeros and keep state."""

    def choose(new: Tensor | TensorArray, old: Tensor | None = None) -> Tensor | TensorArray:
        if isinstance(new, TensorArray) or new.shape.rank == 0:
            return new
        return where(finished, arrays.zeros_like(new) if old is None else old, new)

    return nest.map_structure(choose, output), nest.map_structure(choose, state, old_state)


def _bounded_step(
    cell: RNNCell,
    inputs: Nested[TensorLike],
    state: State,
    time: int,
    lengths: Tensor,
    longest: Tensor,
) -> Stepped:
    """An unrolled step. After the longest sequence the input may be junk, so it is zeroed."""
    with hidden():
        inputs = nest.map_structure(
            lambda x: where_v2(time < longest, x, arrays.zeros_like(x)), inputs
        )
    output, new = cell(inputs, state)
    with composite(None, "cond"):
        results = past_the_end(lengths <= time, output, state, new)
        output, new = nest.map_structure(
            lambda y: named(y, "Merge") if isinstance(y, Tensor) else y, results
        )
    return output, new


def _shaped_like(old: _S, new: State) -> _S:
    """`new`, with all that is known of the shapes of `old`, as a loop requires."""
    before, after = nest.flatten(old), nest.flatten(new)
    if len(before) != len(after):
        raise ValueError(f"A step must keep the structure of {old!r}, but gave {new!r}")
    for x, y in zip(before, after, strict=True):
        if isinstance(x, Tensor) and isinstance(y, Tensor):
            y.set_shape(x.shape)
    packed: _S = nest.pack_sequence_as(old, after)
    return packed


def _written(lists: list[TensorArray], time: Tensor, output: State) -> list[TensorArray]:
    if len(leaves := nest.flatten(output)) != len(lists):
        raise ValueError(f"Each step must give {len(lists)} outputs, not {output!r}")
    return [items.write(time, y) for items, y in zip(lists, leaves, strict=True)]


def swap_batch_and_time(x: TensorLike) -> Tensor:
    """Transpose the first two axes."""
    x = convert_to_tensor(x)
    if x.type.rank is None:
        return arrays.transpose(x, arrays.concat([[1, 0], arrays.range(2, arrays.rank(x))], 0))
    return arrays.transpose(x, [1, 0, *range(2, x.type.rank)])


def static_rnn(
    cell: RNNCell,
    inputs: Sequence[Nested[TensorLike]],
    initial_state: State | None = None,
    dtype: DTypeLike | None = None,
    sequence_length: TensorLike | None = None,
    scope: ScopeLike = None,
) -> tuple[list[Any], Any]:
    """Run a cell over a list of steps, unrolled. Gives the list of outputs and the final state."""
    if not nest.is_nested(inputs):
        raise TypeError(f"inputs must be a list with an item for each step, not {inputs!r}")
    if not inputs:
        raise ValueError("inputs must not be empty")
    with variable_scope(scope or "rnn") as variables:
        steps = as_tensors(list(inputs))
        batch_size = arrays.dimension(nest.flatten(steps[0])[0], 0)
        state = _first_state(cell, initial_state, batch_size, dtype)
        lengths, outputs = _lengths(sequence_length, batch_size), []
        with hidden():
            longest = None if lengths is None else reduce_max(lengths)
        for time, x in enumerate(steps):
            if lengths is None or longest is None:
                output, state = cell(x, state)
            else:
                output, state = _bounded_step(cell, x, state, time, lengths, longest)
            outputs.append(output)
            variables.reuse_variables()
        return outputs, state


def dynamic_rnn(
    cell: RNNCell,
    inputs: Nested[TensorLike],
    sequence_length: TensorLike | None = None,
    initial_state: State | None = None,
    dtype: DTypeLike | None = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: ScopeLike = None,
) -> tuple[Any, Any]:
    """Run a cell over a batch of sequences, in a loop. Gives the outputs and the final state.

    Past its `sequence_length`, a sequence gives zeros and keeps its state. The loop ends with the
    longest sequence, and has no branch, so that it can be compiled whole.
    """
    with variable_scope(scope or "rnn"):
        sequences = [convert_to_tensor(x) for x in nest.flatten(inputs)]
        known = TensorShape([None, None])
        for x in sequences:
            known = known.merge_with(x.shape.with_rank_at_least(2)[:2])
        if not time_major:
            sequences, known = [*map(swap_batch_and_time, sequences)], known[::-1]
        count, batch_size = (arrays.dimension(sequences[0], axis) for axis in (0, 1))
        state = _first_state(cell, initial_state, batch_size, dtype)
        lengths = _lengths(sequence_length, batch_size)
        end = count if lengths is None else m.minimum(count, m.maximum(reduce_max(lengths), 1))
        sources = [TensorArray(x.dtype, count, name="input").unstack(x) for x in sequences]
        sinks = [
            TensorArray(
                dtype or nest.flatten(state)[0].dtype,
                count,
                element_shape=known[1:].concatenate(size_as_shape(size)),
                name="output",
            )
            for size in nest.flatten(cell.output_size)
        ]

        def body(time: Tensor, sinks: list[TensorArray], state: State) -> tuple[State, ...]:
            x = nest.pack_sequence_as(inputs, [source.read(time) for source in sources])
            output, new = cell(x, state)
            if lengths is not None:
                output, new = past_the_end(lengths <= time, output, state, new)
            return time + 1, _written(sinks, time, output), _shaped_like(state, new)

        _, sinks, state = bounded_loop(
            lambda time, *_: time < end, body, (constant(0, name="time"), sinks, state)
        )
        outputs = [sink.stack() for sink in sinks]
        for y in outputs:
            y.set_shape(known.concatenate(y.shape[2:]))
        if not time_major:
            outputs = [*map(swap_batch_and_time, outputs)]
        return nest.pack_sequence_as(cell.output_size, outputs), state


def _bidirectional(
    run: Callable[..., tuple[_S, State]],
    reverse: Callable[[_S], _S],
    inputs: _S,
    scope: ScopeLike,
    *directions: tuple[RNNCell, State | None],
) -> tuple[tuple[_S, _S], tuple[State, State]]:
    """The pair of outputs and the pair of states. Each direction is a cell and its first state."""
    orders: dict[str, Callable[[_S], _S]] = {"fw": lambda x: x, "bw": reverse}
    results = []
    with variable_scope(scope or "bidirectional_rnn"):
        for (name, order), (cell, start) in zip(orders.items(), directions, strict=True):
            with variable_scope(name) as own:
                results.append(run(cell, order(inputs), initial_state=start, scope=own))
    (forward, state_fw), (backward, state_bw) = results
    backward = reverse(backward)
    with get_default_graph().name_scope(own.original_name_scope):
        for x in nest.flatten(backward):
            if x.op.type.startswith("Reverse"):
                was_at(x, r"Reverse\w+")
    return (forward, backward), (state_fw, state_bw)


def bidirectional_dynamic_rnn(
    cell_fw: RNNCell,
    cell_bw: RNNCell,
    inputs: Nested[TensorLike],
    sequence_length: TensorLike | None = None,
    initial_state_fw: State | None = None,
    initial_state_bw: State | None = None,
    dtype: DTypeLike | None = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: ScopeLike = None,
) -> tuple[Any, Any]:
    """`dynamic_rnn` forwards and backwards. Gives the pair of outputs and the pair of states."""
    time, batch = (0, 1) if time_major else (1, 0)

    def backwards(x: Tensor) -> Tensor:
        if sequence_length is None:
            return arrays.reverse(x, [time])
        return reverse_sequence(x, sequence_length, time, batch)

    run = functools.partial(
        dynamic_rnn, sequence_length=sequence_length, dtype=dtype, time_major=time_major
    )
    directions = (cell_fw, initial_state_fw), (cell_bw, initial_state_bw)
    return _bidirectional(
        run, functools.partial(nest.map_structure, backwards), inputs, scope, *directions
    )


def static_bidirectional_rnn(
    cell_fw: RNNCell,
    cell_bw: RNNCell,
    inputs: Sequence[Nested[TensorLike]],
    initial_state_fw: State | None = None,
    initial_state_bw: State | None = None,
    dtype: DTypeLike | None = None,
    sequence_length: TensorLike | None = None,
    scope: ScopeLike = None,
) -> tuple[Any, Any, Any]:
    """`static_rnn` both ways. Gives each step's two outputs side by side, then the final states."""

    def backwards(steps: Sequence[Nested[TensorLike]]) -> Sequence[Nested[TensorLike]]:
        if sequence_length is None:
            return list(reversed(steps))
        columns = [
            arrays.unstack(reverse_sequence(arrays.stack(x), sequence_length, 0, 1), len(steps))
            for x in zip(*(nest.flatten(step) for step in steps), strict=True)
        ]
        return [nest.pack_sequence_as(steps[0], row) for row in zip(*columns, strict=True)]

    run = functools.partial(static_rnn, sequence_length=sequence_length, dtype=dtype)
    directions = (cell_fw, initial_state_fw), (cell_bw, initial_state_bw)
    outputs, states = _bidirectional(run, backwards, inputs, scope, *directions)
    return nest.map_structure(lambda *pair: arrays.concat(pair, -1), *outputs), *states


def raw_rnn(
    cell: RNNCell,
    loop_fn: Callable[
        ..., tuple[Tensor, Nested[TensorLike], State, Nested[Tensor] | None, State | None]
    ],
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    scope: ScopeLike = None,
) -> tuple[Any, Any, Any]:
    """TensorArrays of what was emitted, the final state, and the final `loop_state`.

    `loop_fn(time, cell_output, cell_state, loop_state)` runs before the first step and after each.
    It gives which sequences are finished, the next input and state, what to emit, and `loop_state`.
    """
    require_cell(cell)
    with variable_scope(scope or "rnn"):
        time = constant(0)
        finished, x, state, emitted, own = loop_fn(time, None, None, None)
        x, state = as_tensors(x), as_tensors(state)
        like = cell.output_size if emitted is None else emitted
        if emitted is None:
            dtype = nest.flatten(state)[0].dtype
            kinds = [(dtype, size_as_shape(size)) for size in nest.flatten(like)]
        else:
            kinds = [(y.dtype, y.shape) for y in nest.flatten(emitted)]
        batch = nest.flatten(x)[0].shape.with_rank_at_least(1)[:1]
        sinks = [
            TensorArray(dtype, 0, dynamic_size=True, element_shape=batch.concatenate(shape))
            for dtype, shape in kinds
        ]

        def body(
            time: Tensor,
            finished: Tensor,
            sinks: list[TensorArray],
            x: Nested[TensorLike],
            state: State,
            own: State,
        ) -> tuple[State, ...]:
            following = time + 1
            ended, next_x, new, output, next_own = loop_fn(following, *cell(x, state), own)
            if output is None:
                raise ValueError("After a step, loop_fn must give something to emit")
            output, new = past_the_end(finished, output, state, new)
            carried = next_x, new, own if next_own is None else next_own
            sinks = _written(sinks, time, output)
            return following, finished | ended, sinks, *_shaped_like((x, state, own), carried)

        start = time, finished, sinks, x, state, 0 if own is None else own
        _, _, sinks, _, state, last = while_loop(
            lambda _, done, *__: ~reduce_all(done), body, start
        )
        return nest.pack_sequence_as(like, sinks), state, None if own is None else last
