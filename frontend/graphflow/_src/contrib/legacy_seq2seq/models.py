"""An encoder joined to a decoder."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Mapping, Sequence

from graphflow._src.contrib.legacy_seq2seq.decoders import (
    Decoded,
    LoopFunction,
    Projection,
    _extract_argmax_and_embed,
    embedding_attention_decoder,
    embedding_rnn_decoder,
    embedding_table,
    rnn_decoder,
)
from graphflow._src.contrib.rnn.wrappers import EmbeddingWrapper, OutputProjectionWrapper
from graphflow._src.core.build import is_tensor
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import DTypeLike
from graphflow._src.layers.base import Layer
from graphflow._src.nn.embedding import embedding_lookup
from graphflow._src.ops import arrays
from graphflow._src.ops.flow import cond
from graphflow._src.rnn.base import RNNCell, State
from graphflow._src.rnn.recurrence import static_rnn
from graphflow._src.variables.scopes import ScopeLike, get_variable_scope, variable_scope
from graphflow_format.ir.dtypes import float32


def _unbuilt_copy(cell: RNNCell) -> RNNCell:
    """A cell for the encoder, with variables of its own even if a decoder has called `cell`."""
    copies: dict[int, object] = {}
    clone = copy.deepcopy(cell, copies)
    for layer in copies.values():
        if isinstance(layer, Layer):
            vars(layer).update(built=False, _scope=None)
    return clone


def basic_rnn_seq2seq(
    encoder_inputs: Sequence[Tensor],
    decoder_inputs: Sequence[Tensor],
    cell: RNNCell,
    dtype: DTypeLike = float32,
    scope: ScopeLike = None,
) -> Decoded:
    """Encode with a copy of `cell`, and decode with `cell` from the encoder's final state."""
    with variable_scope(scope or "basic_rnn_seq2seq"):
        _, state = static_rnn(_unbuilt_copy(cell), encoder_inputs, dtype=dtype)
        return rnn_decoder(decoder_inputs, state, cell)


def tied_rnn_seq2seq(
    encoder_inputs: Sequence[Tensor],
    decoder_inputs: Sequence[Tensor],
    cell: RNNCell,
    loop_function: LoopFunction | None = None,
    dtype: DTypeLike = float32,
    scope: ScopeLike = None,
) -> Decoded:
    """`basic_rnn_seq2seq` in which the encoder and the decoder share their variables."""
    with variable_scope("combined_tied_rnn_seq2seq") as both:
        scope = scope or "tied_rnn_seq2seq"
        _, state = static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope)
        both.reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope)


def _encode(
    symbols: Sequence[Tensor], cell: RNNCell, num_symbols: int, embedding_size: int
) -> Decoded:
    encoder = EmbeddingWrapper(_unbuilt_copy(cell), num_symbols, embedding_size)
    return static_rnn(encoder, symbols, dtype=get_variable_scope().dtype)


def _decode(decoder: Callable[..., Decoded], feed_previous: bool | Operand) -> Decoded:
    """If `feed_previous` is a tensor, the decoder is built both ways, and each run chooses."""
    if not is_tensor(feed_previous):
        return decoder(feed_previous=feed_previous)

    def branch(feed: bool) -> Decoded:
        with variable_scope(get_variable_scope(), reuse=not feed):
            return decoder(feed_previous=feed, update_embedding_for_previous=False)

    outputs, state = cond(feed_previous, lambda: branch(True), lambda: branch(False))
    return outputs, state


def embedding_rnn_seq2seq(
    encoder_inputs: Sequence[Tensor],
    decoder_inputs: Sequence[Tensor],
    cell: RNNCell,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: Projection | None = None,
    feed_previous: bool | Operand = False,
    dtype: DTypeLike | None = None,
    scope: ScopeLike = None,
) -> Decoded:
    """`basic_rnn_seq2seq` over ids, with an embedding for each side.

    The outputs are logits, unless `output_projection` is given: then the caller applies it.
    """
    with variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype):
        _, state = _encode(encoder_inputs, cell, num_encoder_symbols, embedding_size)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        arguments = state, cell, num_decoder_symbols, embedding_size, output_projection
        decoder = functools.partial(embedding_rnn_decoder, decoder_inputs, *arguments)
        return _decode(decoder, feed_previous)


def embedding_tied_rnn_seq2seq(
    encoder_inputs: Sequence[Tensor],
    decoder_inputs: Sequence[Tensor],
    cell: RNNCell,
    num_symbols: int,
    embedding_size: int,
    num_decoder_symbols: int | None = None,
    output_projection: Projection | None = None,
    feed_previous: bool | Operand = False,
    dtype: DTypeLike | None = None,
    scope: ScopeLike = None,
) -> Decoded:
    """`tied_rnn_seq2seq` over ids, with one embedding for both sides.

    The decoder gives logits for the first `num_decoder_symbols` of them, by default for all.
    """
    with variable_scope(scope or "embedding_tied_rnn_seq2seq", dtype=dtype) as entered:
        table = embedding_table([num_symbols, embedding_size], output_projection)
        sources, targets = (
            [embedding_lookup(table, ids) for ids in side]
            for side in (encoder_inputs, decoder_inputs)
        )
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols or num_symbols)

        def model(feed_previous: bool, update_embedding_for_previous: bool = True) -> Decoded:
            greedy = _extract_argmax_and_embed(
                table, output_projection, update_embedding_for_previous
            )
            loop_function = greedy if feed_previous else None
            return tied_rnn_seq2seq(sources, targets, cell, loop_function, entered.dtype)

        return _decode(model, feed_previous)


def one2many_rnn_seq2seq(
    encoder_inputs: Sequence[Tensor],
    decoder_inputs_dict: Mapping[str, Sequence[Tensor]],
    enc_cell: RNNCell,
    dec_cells_dict: Mapping[str, RNNCell],
    num_encoder_symbols: int,
    num_decoder_symbols_dict: Mapping[str, int],
    embedding_size: int,
    feed_previous: bool | Operand = False,
    dtype: DTypeLike | None = None,
    scope: ScopeLike = None,
) -> tuple[dict[str, list[Tensor]], dict[str, State]]:
    """One encoder and several named decoders. Gives the outputs and the final state of each."""
    if dec_cells_dict.keys() != decoder_inputs_dict.keys():
        raise ValueError("dec_cells_dict and decoder_inputs_dict must have the same keys")

    def decoder(name: str, feed_previous: bool, **_: bool) -> Decoded:
        """Unlike the other models, this one always trains the embedding of what it feeds back."""
        arguments = state, cells[name], num_decoder_symbols_dict[name], embedding_size
        return embedding_rnn_decoder(decoder_inputs_dict[name], *arguments, None, feed_previous)

    cells = {
        name: OutputProjectionWrapper(cell, num_decoder_symbols_dict[name])
        for name, cell in dec_cells_dict.items()
    }
    outputs, states = {}, {}
    with variable_scope(scope or "one2many_rnn_seq2seq", dtype=dtype) as entered:
        encoder = EmbeddingWrapper(enc_cell, num_encoder_symbols, embedding_size)
        _, state = static_rnn(encoder, encoder_inputs, dtype=entered.dtype)
        for name in decoder_inputs_dict:
            with variable_scope(f"one2many_decoder_{name}"):
                outputs[name], states[name] = _decode(
                    functools.partial(decoder, name), feed_previous
                )
    return outputs, states


def embedding_attention_seq2seq(
    encoder_inputs: Sequence[Tensor],
    decoder_inputs: Sequence[Tensor],
    cell: RNNCell,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: Projection | None = None,
    feed_previous: bool | Operand = False,
    dtype: DTypeLike | None = None,
    scope: ScopeLike = None,
    initial_state_attention: bool = False,
) -> Decoded:
    """`embedding_rnn_seq2seq` whose decoder attends to the encoder's outputs."""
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
