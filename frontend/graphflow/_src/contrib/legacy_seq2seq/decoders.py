"""Decoders. Each gives a list of outputs and the final state."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphflow._src.contrib.rnn.attention import attention_over
from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.nn.activations import xw_plus_b
from graphflow._src.nn.embedding import embedding_lookup
from graphflow._src.ops import arrays
from graphflow._src.ops.reductions import argmax
from graphflow._src.rnn.base import RNNCell, State, linear, units_of, width
from graphflow._src.variables.scopes import (
    ScopeLike,
    get_variable,
    get_variable_scope,
    variable_scope,
)
from graphflow._src.variables.variable import Variable

# The output of each step, and the final state, which may be nested.
Decoded = tuple[list[Tensor], State]
# From the previous output and the step's number to the step's input.
LoopFunction = Callable[[Tensor, int], Tensor]
# The weights and biases that turn an output into logits.
Projection = tuple[TensorLike, TensorLike]


def _decode(
    inputs: Sequence[Tensor],
    state: State,
    step: Callable[[Tensor, State], tuple[Tensor, State]],
    loop_function: LoopFunction | None,
) -> Decoded:
    outputs: list[Tensor] = []
    for index, x in enumerate(inputs):
        if index:
            get_variable_scope().reuse_variables()
            if loop_function is not None:
                with variable_scope("loop_function"):
                    x = loop_function(outputs[-1], index)
        output, state = step(x, state)
        outputs.append(output)
    return outputs, state


def rnn_decoder(
    decoder_inputs: Sequence[Tensor],
    initial_state: State,
    cell: RNNCell,
    loop_function: LoopFunction | None = None,
    scope: ScopeLike = None,
) -> Decoded:
    """Run `cell` over the inputs, and give its outputs and final state.

    `loop_function(previous_output, i)` takes the place of each input but the first.
    """
    with variable_scope(scope or "rnn_decoder"):
        return _decode(decoder_inputs, initial_state, cell, loop_function)


def attention_decoder(
    decoder_inputs: Sequence[Tensor],
    initial_state: State,
    attention_states: TensorLike,
    cell: RNNCell,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: LoopFunction | None = None,
    dtype: DTypeLike | None = None,
    scope: ScopeLike = None,
    initial_state_attention: bool = False,
) -> Decoded:
    """`rnn_decoder` with additive attention over `attention_states`, of [batch, time, depth]."""
    memory = convert_to_tensor(attention_states)
    if not decoder_inputs or num_heads < 1:
        raise ValueError("attention_decoder needs at least one input and one head")
    if (depth := memory.shape.with_rank(3)[2].value) is None:
        raise ValueError(f"The last size of attention_states must be known: {memory.shape}")

    def attend(state: State, reuse: bool) -> list[Tensor]:
        found = []
        for index, head in enumerate(heads):
            with variable_scope(f"Attention_{index}", reuse=reuse):
                found.append(head(nest.flatten(state)))
        return found

    def step(x: Tensor, state: State) -> tuple[Tensor, State]:
        output, state = cell(linear([x, *contexts], width(x.shape), True), state)
        contexts[:] = attend(state, reuse=initial_state_attention)
        size = output_size or units_of(cell.output_size)
        return linear([output, *contexts], size, True, scope="AttnOutputProjection"), state

    with variable_scope(scope or "attention_decoder", dtype=dtype):
        heads = [
            attention_over(memory, depth, (f"AttnW_{i}", f"AttnV_{i}")) for i in range(num_heads)
        ]
        if initial_state_attention:
            contexts = attend(initial_state, reuse=False)
        else:
            batch_size = arrays.dimension(convert_to_tensor(decoder_inputs[0]), 0)
            contexts = [arrays.zeros([batch_size, depth], memory.dtype)] * num_heads
        return _decode(decoder_inputs, initial_state, step, loop_function)


def _extract_argmax_and_embed(
    embedding: TensorLike,
    output_projection: Projection | None = None,
    update_embedding: bool = True,
) -> LoopFunction:
    """The `loop_function` of greedy decoding. Programs import it by this name."""

    def loop_function(previous: Tensor, _: int) -> Tensor:
        if output_projection is not None:
            previous = xw_plus_b(previous, *output_projection)
        embedded = embedding_lookup(embedding, argmax(previous, 1))
        return embedded if update_embedding else arrays.stop_gradient(embedded)

    return loop_function


def embedding_table(shape: list[int], projection: Projection | None) -> Variable:
    """The variable "embedding". Greedy decoding needs a logit from `projection` for each row."""
    if projection is not None:
        weights, biases = map(convert_to_tensor, projection)
        weights.shape.assert_is_compatible_with([None, shape[0]])
        biases.shape.assert_is_compatible_with(shape[:1])
    return get_variable("embedding", shape)


def _embedded(
    symbols: Sequence[TensorLike],
    shape: list[int],
    projection: Projection | None,
    feed_previous: bool,
    update: bool,
) -> tuple[list[Tensor], LoopFunction | None]:
    """A decoder's inputs and its `loop_function`."""
    table = embedding_table(shape, projection)
    loop_function = _extract_argmax_and_embed(table, projection, update) if feed_previous else None
    return [embedding_lookup(table, ids) for ids in symbols], loop_function


def embedding_rnn_decoder(
    decoder_inputs: Sequence[TensorLike],
    initial_state: State,
    cell: RNNCell,
    num_symbols: int,
    embedding_size: int,
    output_projection: Projection | None = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: ScopeLike = None,
) -> Decoded:
    """`rnn_decoder` over embedded ids. With `feed_previous` it decodes greedily from the first."""
    with variable_scope(scope or "embedding_rnn_decoder"):
        feeding = output_projection, feed_previous, update_embedding_for_previous
        inputs, loop_function = _embedded(decoder_inputs, [num_symbols, embedding_size], *feeding)
        return rnn_decoder(inputs, initial_state, cell, loop_function)


def embedding_attention_decoder(
    decoder_inputs: Sequence[TensorLike],
    initial_state: State,
    attention_states: TensorLike,
    cell: RNNCell,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: Projection | None = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: DTypeLike | None = None,
    scope: ScopeLike = None,
    initial_state_attention: bool = False,
) -> Decoded:
    """`embedding_rnn_decoder` with additive attention over `attention_states`."""
    with variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        feeding = output_projection, feed_previous, update_embedding_for_previous
        inputs, loop_function = _embedded(decoder_inputs, [num_symbols, embedding_size], *feeding)
        return attention_decoder(
            inputs,
            initial_state,
            attention_states,
            cell,
            output_size,
            num_heads,
            loop_function,
            initial_state_attention=initial_state_attention,
        )
