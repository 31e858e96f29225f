"""Additive attention, and a cell that attends to its own recent outputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphflow._src.core import nest
from graphflow._src.core.naming import hidden
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import Nested
from graphflow._src.nn.activations import softmax
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import tanh
from graphflow._src.ops.linalg import matmul, tensordot
from graphflow._src.ops.reductions import reduce_sum
from graphflow._src.rnn.base import RNNCell, Sizes, State, linear, units_of, width
from graphflow._src.rnn.wrappers import Wrapper
from graphflow._src.variables.scopes import Reuse, get_variable, variable_scope


def attention_over(
    memory: Tensor, size: int, names: tuple[str, str]
) -> Callable[[Nested[Tensor]], Tensor]:
    """The function from a query to a weighted mean of `memory`, which is [batch, time, depth]."""
    kernel = get_variable(names[0], [1, 1, memory.shape[2], size], memory.dtype)
    vector = get_variable(names[1], [size], memory.dtype)
    with hidden():
        keys = tensordot(memory, kernel[0, 0], 1)

    @hidden()
    def attend(query: Nested[Tensor]) -> Tensor:
        scores = reduce_sum(vector * tanh(keys + linear(query, size, True)[:, None]), 2)
        return arrays.squeeze(matmul(softmax(scores)[:, None], memory), [1])

    return attend


class AttentionCellWrapper(Wrapper):
    """Makes a cell attend to its own last `attn_length` outputs.

    The state is the cell's state, the last context vector, and those outputs.
    """

    def __init__(
        self,
        cell: RNNCell,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(cell, reuse)
        if nest.is_nested(cell.state_size) and not state_is_tuple:
            raise ValueError("The cell's state is a tuple, so state_is_tuple must be true")
        if attn_length < 1:
            raise ValueError(f"attn_length must be positive, not {attn_length}")
        self._attn_length, self._attn_size = attn_length, attn_size or units_of(cell.output_size)
        self._attn_vec_size, self._input_size = attn_vec_size or self._attn_size, input_size
        self._state_is_tuple = state_is_tuple
        self._sizes = cell.state_size, self._attn_size, self._attn_size * attn_length

    @property
    def state_size(self) -> Sizes:
        return self._sizes if self._state_is_tuple else sum(map(units_of, self._sizes))

    @property
    def output_size(self) -> int:
        return self._attn_size

    zero_state = RNNCell.zero_state

    def call(self, inputs: Tensor, state: Tensor | Sequence[Tensor]) -> tuple[Tensor, State]:
        size = self._attn_size
        if not self._state_is_tuple:
            state = arrays.split(state, [*map(units_of, self._sizes)], 1)
        own, context, recent = state
        mixed = linear([inputs, context], self._input_size or width(inputs.shape), True)
        output, own = self._cell(mixed, own)
        with variable_scope("attention"):
            memory = arrays.reshape(recent, [arrays.dimension(recent, 0), self._attn_length, size])
            context = attention_over(memory, self._attn_vec_size, ("attn_w", "attn_v"))(own)
        output = linear([output, context], size, True, scope="attn_output_projection")
        new = own, context, arrays.concat([recent[:, size:], output], 1)
        return output, new if self._state_is_tuple else arrays.concat(new, 1)
