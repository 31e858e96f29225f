"""The cell that applies attention."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from graphflow._src.contrib.seq2seq.attention import AttentionMechanism
from graphflow._src.core import nest
from graphflow._src.core.build import constant
from graphflow._src.core.naming import composite
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.layers.base import Layer
from graphflow._src.layers.core import Dense
from graphflow._src.ops import arrays
from graphflow._src.ops.linalg import matmul
from graphflow._src.ops.tensor_array import TensorArray
from graphflow._src.rnn.base import RNNCell, Sizes, State, require_cell, units_of

_T = TypeVar("_T")


class AttentionWrapperState(NamedTuple):
    """The state of an `AttentionWrapper`. With several mechanisms, the last three are tuples."""

    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **kwargs: State) -> AttentionWrapperState:
        """A copy with some fields replaced."""
        return self._replace(**kwargs)


def _attend(
    mechanism: AttentionMechanism, query: Tensor, state: Tensor, layer: Layer | None
) -> tuple[Tensor, Tensor, Tensor]:
    alignments, state = mechanism(query, state=state)
    context = matmul(alignments[:, None], mechanism.values)[:, 0]
    attention = context if layer is None else layer(arrays.concat([query, context], 1))
    return attention, alignments, state


def _as_list(value: _T | Sequence[_T]) -> list[_T]:
    return list(value) if isinstance(value, Sequence) else [value]


class AttentionWrapper(RNNCell):
    """Makes a cell attend to a memory, by one mechanism or by a list of them.

    The cell's output is the query, and the attention joins its input at the next step.
    """

    def __init__(
        self,
        cell: RNNCell,
        attention_mechanism: AttentionMechanism | Sequence[AttentionMechanism],
        attention_layer_size: int | Sequence[int] | None = None,
        alignment_history: bool = False,
        cell_input_fn: Callable[[Tensor, Tensor], Tensor] | None = None,
        output_attention: bool = True,
        initial_cell_state: State | None = None,
        name: str | None = None,
        attention_layer: Layer | Sequence[Layer] | None = None,
        attention_fn: Callable[..., tuple[Tensor, Tensor, Tensor]] | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        require_cell(cell)
        if attention_layer_size is not None and attention_layer is not None:
            raise ValueError("Give attention_layer_size or attention_layer, not both")
        self._cell, self._initial_cell_state = cell, initial_cell_state
        self._is_multi = isinstance(attention_mechanism, (list, tuple))
        self._mechanisms = _as_list(attention_mechanism)
        if attention_layer_size is not None:
            sizes = _as_list(attention_layer_size)
            attention_layer = [Dense(n, use_bias=False, name="attention_layer") for n in sizes]
        count = len(self._mechanisms)
        self._layers: Sequence[Layer | None] = (
            [None] * count if attention_layer is None else _as_list(attention_layer)
        )
        if len(self._layers) != count:
            raise ValueError(f"{count} mechanisms cannot have {len(self._layers)} layers")
        self._attention_size = sum(map(self._attention_width, self._mechanisms, self._layers))
        self._cell_input_fn = cell_input_fn or (lambda *parts: arrays.concat(parts, -1))
        self._attention_fn = attention_fn or _attend
        self._output_attention, self._alignment_history = output_attention, alignment_history

    def _attention_width(self, mechanism: AttentionMechanism, layer: Layer | None) -> int:
        depth = int(mechanism.values.shape[-1])
        if layer is None:
            return depth
        shape = TensorShape([None, units_of(self._cell.output_size) + depth])
        return int(layer.compute_output_shape(shape)[-1])

    def _tuple_or_single(self, items: Iterable[_T]) -> _T | tuple[_T, ...]:
        items = tuple(items)
        return items if self._is_multi else items[0]

    @property
    def output_size(self) -> Sizes:
        return self._attention_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> AttentionWrapperState:
        sizes = self._tuple_or_single(x.alignments_size for x in self._mechanisms)
        history = (
            sizes
            if self._alignment_history
            else self._tuple_or_single(() for _ in self._mechanisms)
        )
        states = self._tuple_or_single(x.state_size for x in self._mechanisms)
        return AttentionWrapperState(
            self._cell.state_size, self._attention_size, TensorShape([]), sizes, history, states
        )

    def zero_state(self, batch_size: TensorLike, dtype: DTypeLike) -> AttentionWrapperState:
        given, mechanisms = self._initial_cell_state, self._mechanisms
        with composite(None, f"{type(self).__name__}ZeroState", [batch_size]):
            return AttentionWrapperState(
                self._cell.zero_state(batch_size, dtype) if given is None else given,
                arrays.zeros([batch_size, self._attention_size], dtype),
                constant(0),
                self._tuple_or_single(x.initial_alignments(batch_size, dtype) for x in mechanisms),
                self._tuple_or_single(
                    TensorArray(dtype, 0, dynamic_size=True) if self._alignment_history else ()
                    for _ in mechanisms
                ),
                self._tuple_or_single(x.initial_state(batch_size, dtype) for x in mechanisms),
            )

    def call(
        self, inputs: Tensor, state: AttentionWrapperState
    ) -> tuple[Tensor, AttentionWrapperState]:
        if not isinstance(state, AttentionWrapperState):
            raise TypeError(
                "The state must be an AttentionWrapperState, such as"
                f" cell.zero_state(...).clone(cell_state=...), not {state!r}"
            )
        output, cell_state = self._cell(
            self._cell_input_fn(inputs, state.attention), state.cell_state
        )
        earlier = state.attention_state if self._is_multi else [state.attention_state]
        steps = zip(self._mechanisms, earlier, self._layers, strict=True)
        results = [self._attention_fn(x, output, old, layer) for x, old, layer in steps]
        attentions, alignments, states = zip(*results, strict=True)
        history, attention = state.alignment_history, arrays.concat(attentions, 1)
        if self._alignment_history:
            lists = zip(nest.flatten(history), alignments, strict=True)
            history = self._tuple_or_single(steps.write(state.time, x) for steps, x in lists)
        state = AttentionWrapperState(
            cell_state,
            attention,
            state.time + 1,
            self._tuple_or_single(alignments),
            history,
            self._tuple_or_single(states),
        )
        return attention if self._output_attention else output, state
