"""Stacks of bidirectional layers, each of which reads both outputs of the one below."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphflow._src.ops import arrays
from graphflow._src.rnn.recurrence import bidirectional_dynamic_rnn, static_bidirectional_rnn
from graphflow._src.variables.scopes import get_variable_scope, variable_scope


def _stack(
    layer: Callable[..., Any], inputs: Any, scope: Any, cells: tuple[Any, Any], starts: Any
) -> tuple[Any, Any, Any]:
    if not all(isinstance(side, (list, tuple)) and side for side in cells):
        raise ValueError("cells_fw and cells_bw must each be a list of at least one cell")
    columns = [*cells, *([None] * len(cells[0]) if side is None else side for side in starts)]
    if len(set(map(len, columns))) > 1:
        raise ValueError("The lists of cells and of initial states must all have one length")
    states = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for index, (fw, bw, start_fw, start_bw) in enumerate(zip(*columns, strict=True)):
            with variable_scope(f"cell_{index}"):
                inputs, *final = layer(fw, bw, inputs, start_fw, start_bw)
            states.append(final)
    states_fw, states_bw = zip(*states, strict=True)
    return inputs, states_fw, states_bw


def stack_bidirectional_rnn(
    cells_fw: Any,
    cells_bw: Any,
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    def layer(fw: Any, bw: Any, x: Any, start_fw: Any, start_bw: Any) -> Any:
        return static_bidirectional_rnn(
            fw, bw, x, start_fw, start_bw, dtype, sequence_length, get_variable_scope()
        )

    starts = initial_states_fw, initial_states_bw
    return _stack(layer, inputs, scope, (cells_fw, cells_bw), starts)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Any,
    cells_bw: Any,
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> tuple[Any, Any, Any]:
    def layer(fw: Any, bw: Any, x: Any, start_fw: Any, start_bw: Any) -> Any:
        outputs, states = bidirectional_dynamic_rnn(
            fw, bw, x, sequence_length, start_fw, start_bw, dtype, time_major=time_major
        )
        return arrays.concat(outputs, 2), *states

    starts = initial_states_fw, initial_states_bw
    return _stack(layer, inputs, scope, (cells_fw, cells_bw), starts)
