"""Decoders. Each gives a list of outputs and the final state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphflow._src.contrib.rnn.attention import attention_over
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.nn.activations import xw_plus_b
from graphflow._src.nn.embedding import embedding_lookup
from graphflow._src.ops import arrays
from graphflow._src.ops.reductions import argmax
from graphflow._src.rnn.base import linear, width
from graphflow._src.variables.scopes import get_variable, get_variable_scope, variable_scope

Decoded = tuple[list[Any], Any]


def _decode(inputs: Sequence[Any], state: Any, step: Any, loop_function: Any) -> Decoded:
    outputs: list[Any] = []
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
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    cell: Any,
    loop_function: Any = None,
    scope: Any = None,
) -> Decoded:
    """`loop_function(previous_output, i)` takes the place of each input but the first."""
    with variable_scope(scope or "rnn_decoder"):
        return _decode(decoder_inputs, initial_state, cell, loop_function)


def attention_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: Any = None,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Decoded:
    memory = convert_to_tensor(attention_states)
    if not decoder_inputs or num_heads < 1:
        raise ValueError("attention_decoder needs at least one input and one head")
    if (depth := memory.shape.with_rank(3)[2].value) is None:
        raise ValueError(f"The last size of attention_states must be known: {memory.shape}")

    def attend(state: Any, reuse: bool) -> list[Tensor]:
        found = []
        for index, head in enumerate(heads):
            with variable_scope(f"Attention_{index}", reuse=reuse):
                found.append(head(state))
        return found

    def step(x: Any, state: Any) -> tuple[Tensor, Any]:
        output, state = cell(linear([x, *reads], width(x.shape), True), state)
        reads[:] = attend(state, reuse=initial_state_attention)
        size = output_size or cell.output_size
        return linear([output, *reads], size, True, scope="AttnOutputProjection"), state

    with variable_scope(scope or "attention_decoder", dtype=dtype):
        heads = [
            attention_over(memory, depth, (f"AttnW_{i}", f"AttnV_{i}")) for i in range(num_heads)
        ]
        if initial_state_attention:
            reads = attend(initial_state, reuse=False)
        else:
            batch_size = arrays.dimension(convert_to_tensor(decoder_inputs[0]), 0)
            reads = [arrays.zeros([batch_size, depth], memory.dtype)] * num_heads
        return _decode(decoder_inputs, initial_state, step, loop_function)


def _extract_argmax_and_embed(
    embedding: Any, output_projection: Any = None, update_embedding: bool = True
) -> Callable[[Tensor, int], Any]:
    """The `loop_function` of greedy decoding. Programs import it by this name."""

    def loop_function(previous: Tensor, _: int) -> Any:
        if output_projection is not None:
            previous = xw_plus_b(previous, *output_projection)
        embedded = embedding_lookup(embedding, argmax(previous, 1))
        return embedded if update_embedding else arrays.stop_gradient(embedded)

    return loop_function


def _embedded(
    symbols: Sequence[Any], shape: list[int], projection: Any, feed_previous: bool, update: bool
) -> tuple[list[Any], Any]:
    """A decoder's inputs and its `loop_function`."""
    if projection is not None:
        weights, biases = map(convert_to_tensor, projection)
        weights.shape.assert_is_compatible_with([None, shape[0]])
        biases.shape.assert_is_compatible_with(shape[:1])
    table = get_variable("embedding", shape)
    greedy = _extract_argmax_and_embed(table, projection, update) if feed_previous else None
    return [embedding_lookup(table, ids) for ids in symbols], greedy


def embedding_rnn_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> Decoded:
    with variable_scope(scope or "embedding_rnn_decoder"):
        feeding = output_projection, feed_previous, update_embedding_for_previous
        inputs, greedy = _embedded(decoder_inputs, [num_symbols, embedding_size], *feeding)
        return rnn_decoder(inputs, initial_state, cell, greedy)


def embedding_attention_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Decoded:
    with variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        feeding = output_projection, feed_previous, update_embedding_for_previous
        inputs, greedy = _embedded(decoder_inputs, [num_symbols, embedding_size], *feeding)
        return attention_decoder(
            inputs,
            initial_state,
            attention_states,
            cell,
            output_size,
            num_heads,
            greedy,
            initial_state_attention=initial_state_attention,
        )
