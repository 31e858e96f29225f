"""An encoder joined to a decoder."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

from graphflow._src.contrib.legacy_seq2seq.decoders import (
    Decoded,
    embedding_attention_decoder,
    embedding_rnn_decoder,
    rnn_decoder,
)
from graphflow._src.contrib.rnn.wrappers import EmbeddingWrapper, OutputProjectionWrapper
from graphflow._src.core.build import is_tensor
from graphflow._src.layers.base import Layer
from graphflow._src.ops import arrays
from graphflow._src.ops.flow import cond
from graphflow._src.rnn.recurrence import static_rnn
from graphflow._src.variables.scopes import get_variable_scope, variable_scope
from graphflow_format.ir.dtypes import float32


def _unbuilt_copy(cell: Any) -> Any:
    """A cell for the encoder, with variables of its own even if a decoder has called `cell`."""
    copies: dict[int, Any] = {}
    twin = copy.deepcopy(cell, copies)
    for layer in copies.values():
        if isinstance(layer, Layer):
            vars(layer).update(built=False, _scope=None)
    return twin


def basic_rnn_seq2seq(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    cell: Any,
    dtype: Any = float32,
    scope: Any = None,
) -> Decoded:
    with variable_scope(scope or "basic_rnn_seq2seq"):
        _, state = static_rnn(_unbuilt_copy(cell), encoder_inputs, dtype=dtype)
        return rnn_decoder(decoder_inputs, state, cell)


def tied_rnn_seq2seq(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    cell: Any,
    loop_function: Any = None,
    dtype: Any = float32,
    scope: Any = None,
) -> Decoded:
    """The encoder and the decoder share their variables."""
    with variable_scope("combined_tied_rnn_seq2seq") as both:
        scope = scope or "tied_rnn_seq2seq"
        _, state = static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope)
        both.reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope)


def _encode(symbols: Sequence[Any], cell: Any, num_symbols: int, embedding_size: int) -> Decoded:
    encoder = EmbeddingWrapper(_unbuilt_copy(cell), num_symbols, embedding_size)
    return static_rnn(encoder, symbols, dtype=get_variable_scope().dtype)


def _decode(decoder: Callable[..., Decoded], feed_previous: Any) -> Decoded:
    """If `feed_previous` is a tensor, the decoder is built both ways, and each run chooses."""
    if not is_tensor(feed_previous):
        return decoder(feed_previous=feed_previous)

    def branch(feed: bool) -> Decoded:
        with variable_scope(get_variable_scope(), reuse=not feed):
            return decoder(feed_previous=feed, update_embedding_for_previous=False)

    outputs, state = cond(feed_previous, lambda: branch(True), lambda: branch(False))
    return outputs, state


def embedding_rnn_seq2seq(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Decoded:
    """Without `output_projection` the outputs are logits; with it, they are still to project."""
    with variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype):
        _, state = _encode(encoder_inputs, cell, num_encoder_symbols, embedding_size)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        arguments = state, cell, num_decoder_symbols, embedding_size, output_projection
        decoder = functools.partial(embedding_rnn_decoder, decoder_inputs, *arguments)
        return _decode(decoder, feed_previous)


def embedding_attention_seq2seq(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Decoded:
    with variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype):
        outputs, state = _encode(encoder_inputs, cell, num_encoder_symbols, embedding_size)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        decoder = functools.partial(
            embedding_attention_decoder,
            decoder_inputs,
            state,
            arrays.stack(outputs, 1),
            cell,
            num_decoder_symbols,
            embedding_size,
            num_heads,
            output_projection=output_projection,
            initial_state_attention=initial_state_attention,
        )
        return _decode(decoder, feed_previous)
