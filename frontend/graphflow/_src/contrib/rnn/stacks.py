"""Stacks of bidirectional layers, each of which reads both outputs of the one below."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.rnn.base import RNNCell, State
from graphflow._src.rnn.recurrence import bidirectional_dynamic_rnn, static_bidirectional_rnn
from graphflow._src.variables.scopes import ScopeLike, get_variable_scope, variable_scope

_Steps = TypeVar("_Steps")
# The state of each layer.
_States = Sequence[State]


def _stack(
    layer: Callable[..., tuple[_Steps, object, object]],
    inputs: _Steps,
    scope: ScopeLike,
    cells: tuple[Sequence[RNNCell], Sequence[RNNCell]],
    initial_states: tuple[_States | None, _States | None],
) -> tuple[_Steps, _States, _States]:
    if not all(isinstance(side, (list, tuple)) and side for side in cells):
        raise ValueError("cells_fw and cells_bw must each be a list of at least one cell")
    columns: list[Sequence[object]] = [
        *cells,
        *([None] * len(cells[0]) if side is None else side for side in initial_states),
    ]
    if len(set(map(len, columns))) > 1:
        raise ValueError("The lists of cells and of initial states must all have one length")
    states = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for index, (fw, bw, state_fw, state_bw) in enumerate(zip(*columns, strict=True)):
            with variable_scope(f"cell_{index}"):
                inputs, *final = layer(fw, bw, inputs, state_fw, state_bw)
            states.append(final)
    states_fw, states_bw = zip(*states, strict=True)
    return inputs, states_fw, states_bw


def stack_bidirectional_rnn(
    cells_fw: Sequence[RNNCell],
    cells_bw: Sequence[RNNCell],
    inputs: Sequence[Tensor],
    initial_states_fw: _States | None = None,
    initial_states_bw: _States | None = None,
    dtype: DTypeLike | None = None,
    sequence_length: TensorLike | None = None,
    scope: ScopeLike = None,
) -> tuple[Sequence[Tensor], _States, _States]:
    """Unrolled bidirectional layers over a list of steps.

    Gives the top layer's outputs, and the final forward and backward states of each layer.
    """

    def layer(
        fw: RNNCell,
        bw: RNNCell,
        x: Sequence[Tensor],
        state_fw: State | None,
        state_bw: State | None,
    ) -> tuple[Sequence[Tensor], object, object]:
        return static_bidirectional_rnn(
            fw, bw, x, state_fw, state_bw, dtype, sequence_length, get_variable_scope()
        )

    initial_states = initial_states_fw, initial_states_bw
    return _stack(layer, inputs, scope, (cells_fw, cells_bw), initial_states)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[RNNCell],
    cells_bw: Sequence[RNNCell],
    inputs: Tensor,
    initial_states_fw: _States | None = None,
    initial_states_bw: _States | None = None,
    dtype: DTypeLike | None = None,
    sequence_length: TensorLike | None = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: ScopeLike = None,
    swap_memory: bool = False,
) -> tuple[Tensor, _States, _States]:
    """`stack_bidirectional_rnn` as loops over one tensor that holds all the steps."""

    def layer(
        fw: RNNCell, bw: RNNCell, x: Tensor, state_fw: State | None, state_bw: State | None
    ) -> tuple[Tensor, object, object]:
        outputs, (final_fw, final_bw) = bidirectional_dynamic_rnn(
            fw, bw, x, sequence_length, state_fw, state_bw, dtype, time_major=time_major
        )
        return arrays.concat(outputs, 2), final_fw, final_bw

    initial_states = initial_states_fw, initial_states_bw
    return _stack(layer, inputs, scope, (cells_fw, cells_bw), initial_states)
