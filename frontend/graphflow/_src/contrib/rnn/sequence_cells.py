"""Cells that take all the steps of a time-major sequence at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from graphflow._src.contrib.rnn.cells import LSTMBlockCell
from graphflow._src.core import nest
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.layers.base import Layer
from graphflow._src.ops import arrays
from graphflow._src.ops.sequences import reverse_sequence
from graphflow._src.rnn.base import LSTMStateTuple, RNNCell, State
from graphflow._src.rnn.recurrence import dynamic_rnn, static_rnn
from graphflow._src.variables.scopes import Reuse, ScopeLike

# A tensor of [time, batch, depth], or a list of steps. A cell's outputs have its inputs' form.
_Steps = TypeVar("_Steps", Tensor, list[Tensor])
_S = TypeVar("_S", bound=State)


class FusedRNNCell:
    """A recurrence over a whole time-major sequence. A subclass defines `__call__`."""


class FusedRNNCellAdaptor(FusedRNNCell):
    """Runs an ordinary cell over a whole sequence: unrolled, or else in a loop."""

    def __init__(self, cell: RNNCell, use_dynamic_rnn: bool = False) -> None:
        self._cell, self._use_dynamic_rnn = cell, use_dynamic_rnn

    def __call__(
        self,
        inputs: _Steps,
        initial_state: State | None = None,
        dtype: DTypeLike | None = None,
        sequence_length: TensorLike | None = None,
        scope: ScopeLike = None,
    ) -> tuple[_Steps, State]:
        if self._use_dynamic_rnn:
            return _in_a_loop(self._cell, inputs, initial_state, dtype, sequence_length, scope)
        steps = inputs if isinstance(inputs, list) else arrays.unstack(inputs)
        outputs, state = static_rnn(self._cell, steps, initial_state, dtype, sequence_length, scope)
        if isinstance(inputs, list):
            return outputs, state
        return arrays.stack(outputs), state


def _in_a_loop(
    cell: RNNCell,
    inputs: _Steps,
    state: _S | None,
    dtype: DTypeLike | None,
    lengths: TensorLike | None,
    scope: ScopeLike = None,
) -> tuple[_Steps, _S]:
    x = arrays.stack(inputs) if isinstance(inputs, list) else inputs
    outputs, final = dynamic_rnn(cell, x, lengths, state, dtype, time_major=True, scope=scope)
    if isinstance(inputs, list):
        return arrays.unstack(outputs, len(inputs)), final
    return outputs, final


class LSTMBlockFusedCell(Layer):
    """An LSTM over a whole sequence: a [time, batch, depth] tensor, or a list of steps."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        reuse: Reuse = None,
        dtype: DTypeLike | None = None,
        name: str = "lstm_fused_cell",
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse)
        self.num_units = num_units
        self._cell = LSTMBlockCell(num_units, forget_bias, cell_clip, use_peephole, reuse=reuse)

    def _tracked_layers(self) -> list[Layer]:
        """The cell's weights count as this layer's."""
        return [self._cell]

    def call(
        self,
        inputs: _Steps,
        initial_state: tuple[Tensor, Tensor] | None = None,
        dtype: DTypeLike | None = None,
        sequence_length: TensorLike | None = None,
    ) -> tuple[_Steps, LSTMStateTuple]:
        self._cell._set_scope(self._scope)
        state = None if initial_state is None else LSTMStateTuple(*initial_state)
        return _in_a_loop(self._cell, inputs, state, nest.flatten(inputs)[0].dtype, sequence_length)


class TimeReversedFusedRNN(FusedRNNCell):
    """Runs a fused cell from the last step to the first. The outputs are in the inputs' order."""

    def __init__(self, cell: Callable[..., tuple[Tensor | list[Tensor], State]]) -> None:
        self._cell = cell

    def __call__(
        self,
        inputs: Tensor | list[Tensor],
        initial_state: State | None = None,
        dtype: DTypeLike | None = None,
        sequence_length: TensorLike | None = None,
        scope: ScopeLike = None,
    ) -> tuple[Tensor | list[Tensor], State]:
        def reverse_time(x: Tensor | list[Tensor]) -> Tensor | list[Tensor]:
            if isinstance(x, list):
                return arrays.unstack(reverse_time(arrays.stack(x)))
            if sequence_length is None:
                return arrays.reverse(x, [0])
            return reverse_sequence(x, sequence_length, 0, 1)

        outputs, state = self._cell(
            reverse_time(inputs), initial_state, dtype, sequence_length, scope=scope
        )
        return reverse_time(outputs), state
