"""Beam search. Its tensors are [batch, beam, ...], and the cell sees batch * beam rows."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from graphflow._src.contrib.seq2seq.attention_wrapper import AttentionWrapperState
from graphflow._src.contrib.seq2seq.decoder import Decoder, Initial, Step
from graphflow._src.contrib.seq2seq.helper import Embedding, as_lookup, start_and_end
from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite, formerly, named, renumbered
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import Nested, TensorLike
from graphflow._src.layers.base import Layer
from graphflow._src.nn.activations import log_softmax
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.functional import scan
from graphflow._src.ops.indexing import gather, one_hot, where_v2
from graphflow._src.ops.reductions import cumsum, reduce_max, reduce_sum, top_k
from graphflow._src.ops.tensor_array import TensorArray
from graphflow._src.ops.typing import Extent
from graphflow._src.platform import logging
from graphflow._src.rnn.base import RNNCell, State, require_cell
from graphflow_format.ir.dtypes import int32, int64

_S = TypeVar("_S", bound=State)


class BeamSearchDecoderState(NamedTuple):
    """The state of a beam search. Each tensor is [batch, beam, ...]."""

    cell_state: State
    log_probs: Tensor
    finished: Tensor
    lengths: Tensor
    accumulated_attention_probs: Tensor | tuple[()] = ()


class BeamSearchDecoderOutput(NamedTuple):
    """For each beam at a step: its score, its new token, and the beam that it continues."""

    scores: Any
    predicted_ids: Any
    parent_ids: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    """The tokens of each whole beam, best beam first, and the outputs of all steps."""

    predicted_ids: Tensor
    beam_search_decoder_output: BeamSearchDecoderOutput


def _map_batched(function: Callable[[Tensor], Tensor], structure: _S) -> _S:
    """Map over a nested structure, passing over scalars and TensorArrays, which have no batch."""

    def mapped(x: Tensor | TensorArray) -> Tensor | TensorArray:
        return x if isinstance(x, TensorArray) or x.shape.rank == 0 else function(x)

    result: _S = nest.map_structure(mapped, structure)
    return result


def _reshape_leading(x: Tensor, old_axes: int, *leading: Extent) -> Tensor:
    """Replace the first `old_axes` axes with those of the sizes `leading`."""
    rest = (arrays.dimension(x, axis) for axis in range(old_axes, len(x.shape)))
    return arrays.reshape(x, [*leading, *rest])


def tile_batch(t: Nested[TensorLike], multiplier: int, name: str | None = None) -> Any:
    """Repeat each row `multiplier` times in place, in each tensor of a nested structure."""

    def tiled(value: TensorLike) -> Tensor:
        x = convert_to_tensor(value)
        if not x.shape.rank:
            raise ValueError(f"tile_batch needs a known rank of at least 1, not {x!r}")
        copies = arrays.tile(x[:, None], [1, multiplier, *[1] * (len(x.shape) - 1)])
        return named(_reshape_leading(copies, 2, arrays.dimension(x, 0) * multiplier), "Reshape")

    with composite(name, "tile_batch", nest.flatten(t)):
        result = nest.map_structure(tiled, t)
    renumbered("strided_slice", "Tile")
    return nest.map_structure(lambda x: formerly(x, "Reshape"), result)


def gather_tree(
    step_ids: TensorLike,
    parent_ids: TensorLike,
    max_sequence_lengths: TensorLike,
    end_token: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Follow each beam back through its parents. After its first end token, all are end tokens."""
    ids, lengths = convert_to_tensor(step_ids), m.cast(max_sequence_lengths, int32)

    def step_back(
        later: tuple[Tensor, Tensor], now: tuple[Tensor, Tensor, Tensor]
    ) -> tuple[Tensor, Tensor]:
        (beams, _), (tokens, parents, time) = later, now
        active = (time < lengths)[:, None]
        return (
            where_v2(active, gather(parents, beams, batch_dims=1), beams),
            where_v2(active, gather(tokens, beams, batch_dims=1), end_token),
        )

    blank = arrays.zeros_like(ids[0])
    last = m.cast(blank, int32) + arrays.range(arrays.dimension(ids, 2)), blank
    steps = ids, m.cast(parent_ids, int32), arrays.range(arrays.dimension(ids, 0))
    _, tokens = scan(step_back, steps, last, reverse=True)
    ended = cumsum(m.cast(m.equal(tokens, end_token), int32)) > 0
    return where_v2(ended, end_token, tokens, name)


def _along_beams(steps: Tensor, parent_ids: Tensor, lengths: Tensor) -> Tensor:
    """[time, batch * beam, ...] in the order of the final beams, up to the end of each."""
    time, width = arrays.dimension(parent_ids, 0), arrays.dimension(parent_ids, 2)
    places = arrays.zeros_like(parent_ids) + arrays.range(width)
    earlier = gather_tree(places, parent_ids, reduce_max(lengths, 1), -1)
    within = arrays.range(time)[:, None, None] < m.cast(lengths, int32)
    rows = arrays.reshape(steps, arrays.concat([arrays.shape(parent_ids), [-1]], 0))
    ordered = gather(rows, where_v2(within, earlier, places), batch_dims=2)
    return arrays.reshape(ordered, arrays.shape(steps))


def _attention_in(cell_state: State) -> Tensor:
    """The alignments, as a mean over the mechanisms of each layer, and then over the layers."""

    def mean(parts: list[Tensor]) -> Tensor:
        return m.add_n(parts) / len(parts)

    layers = cell_state if type(cell_state) is tuple else (cell_state,)
    found = [
        mean(nest.flatten(x.alignments)) for x in layers if isinstance(x, AttentionWrapperState)
    ]
    if not found:
        raise ValueError("coverage_penalty_weight must be 0 unless the cell is an AttentionWrapper")
    return mean(found)


class BeamSearchDecoder(Decoder):
    """A decoder that keeps the `beam_width` best sequences for each example.

    `initial_state`, and any memory that the cell attends to, come from `tile_batch`.
    """

    tracks_own_finished = True

    def __init__(
        self,
        cell: RNNCell,
        embedding: Embedding,
        start_tokens: TensorLike,
        end_token: TensorLike,
        initial_state: State,
        beam_width: int,
        output_layer: Layer | None = None,
        length_penalty_weight: TensorLike = 0.0,
        coverage_penalty_weight: float = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        require_cell(cell)
        self._coverage_weight, self._reorders = coverage_penalty_weight, reorder_tensor_arrays
        self._cell, self._output_layer = cell, output_layer
        self._embedding_fn = as_lookup(embedding)
        self._start_tokens, self._end_token = start_and_end(start_tokens, end_token)
        self._beam_width, self._length_penalty_weight = beam_width, length_penalty_weight
        self._batch_size = arrays.dimension(self._start_tokens, 0)
        self._initial_cell_state = self._split(initial_state)
        self._dtype = nest.flatten(initial_state)[0].dtype

    @property
    def batch_size(self) -> Extent:
        return self._batch_size

    @property
    def output_size(self) -> BeamSearchDecoderOutput:
        return BeamSearchDecoderOutput(*[TensorShape([self._beam_width])] * 3)

    @property
    def output_dtype(self) -> BeamSearchDecoderOutput:
        return BeamSearchDecoderOutput(self._dtype, int32, int32)

    def _split(self, structure: _S) -> _S:
        leading = self.batch_size, self._beam_width
        return _map_batched(lambda x: _reshape_leading(x, 1, *leading), structure)

    def _merged(self, structure: _S) -> _S:
        rows = self.batch_size * self._beam_width
        return _map_batched(lambda x: _reshape_leading(x, 2, rows), structure)

    def initialize(self, name: str | None = None) -> Initial:
        # The beams start identical, so all but the first are marked finished, with probability 0.
        tokens = arrays.tile(self._start_tokens[:, None], [1, self._beam_width])
        zeros = arrays.zeros_like(tokens)
        finished = zeros + arrays.range(self._beam_width) > 0
        log_probs = where_v2(finished, -math.inf, m.cast(zeros, self._dtype))
        covered = _attention_in(self._initial_cell_state) if self._coverage_weight else ()
        state = self._initial_cell_state, log_probs, finished, m.cast(zeros, int64), covered
        return finished, self._embedding_fn(tokens), BeamSearchDecoderState(*state)

    def _candidates(self, logits: Tensor, state: BeamSearchDecoderState) -> tuple[Tensor, Tensor]:
        """The log probability and the score of each beam followed by each token."""
        size, dtype = arrays.dimension(logits, 2), logits.dtype
        finished = state.finished[:, :, None]
        end_only = one_hot(self._end_token, size, 0.0, float(dtype.min), dtype=dtype)
        log_probs = where_v2(finished, end_only, log_softmax(logits))
        log_probs += state.log_probs[:, :, None]
        grows = ~finished & m.not_equal(arrays.range(size), self._end_token)
        lengths = m.cast(state.lengths[:, :, None], dtype) + m.cast(grows, dtype)
        scores = log_probs / ((5 + lengths) / 6) ** self._length_penalty_weight
        if isinstance(covered := state.accumulated_attention_probs, Tensor):
            # A place with no attention at all is padding, and costs nothing.
            gaps = m.log(m.minimum(where_v2(m.equal(covered, 0), 1, covered), 1))
            scores += self._coverage_weight * where_v2(finished, reduce_sum(gaps, 2, True), 0)
        return log_probs, scores

    def step(
        self, time: Tensor, inputs: Tensor, state: BeamSearchDecoderState, name: str | None = None
    ) -> Step:
        outputs, cell_state = self._split(self._cell(*self._merged((inputs, state.cell_state))))
        logits = outputs if self._output_layer is None else self._output_layer(outputs)
        size = arrays.dimension(logits, 2)
        if isinstance(covered := state.accumulated_attention_probs, Tensor):
            covered += where_v2(state.finished[:, :, None], 0, _attention_in(cell_state))
            state = state._replace(accumulated_attention_probs=covered)
        log_probs, scores = (
            arrays.reshape(x, [self.batch_size, -1]) for x in self._candidates(logits, state)
        )
        scores, best = top_k(scores, self._beam_width)
        tokens, parents = best % size, best // size

        def of_parent(x: Tensor) -> Tensor:
            return gather(x, parents, batch_dims=1)

        had_finished = of_parent(state.finished)
        state = BeamSearchDecoderState(
            _map_batched(of_parent, cell_state),
            gather(log_probs, best, batch_dims=1),
            had_finished | m.equal(tokens, self._end_token),
            of_parent(state.lengths) + m.cast(~had_finished, int64),
            _map_batched(of_parent, covered),
        )
        outputs = BeamSearchDecoderOutput(scores, tokens, parents)
        return outputs, state, self._embedding_fn(tokens), state.finished

    def finalize(
        self,
        outputs: BeamSearchDecoderOutput,
        final_state: BeamSearchDecoderState,
        sequence_lengths: Tensor,
    ) -> tuple[FinalBeamSearchDecoderOutput, BeamSearchDecoderState]:
        longest = reduce_max(final_state.lengths, 1)
        ids = gather_tree(outputs.predicted_ids, outputs.parent_ids, longest, self._end_token)
        if self._reorders:
            in_order = functools.partial(self._in_order, outputs.parent_ids, final_state.lengths)
            cell_state = nest.map_structure(in_order, final_state.cell_state)
            final_state = final_state._replace(cell_state=cell_state)
        return FinalBeamSearchDecoderOutput(ids, outputs), final_state

    def _in_order(
        self, parent_ids: Tensor, lengths: Tensor, x: Tensor | TensorArray
    ) -> Tensor | TensorArray:
        """A TensorArray with a row for each beam becomes a tensor that follows the final beams."""
        if not isinstance(x, TensorArray) or not x.element_shape.rank:
            return x
        rows, *rest = (size.value for size in x.element_shape)
        known = isinstance(self.batch_size, int) and rows is not None
        # Programs count on TensorFlow's test, which also turns down rows of a known width.
        if known and (rows != self.batch_size * self._beam_width or any(rest[:1])):
            logging.warning("Beam search leaves a TensorArray of %s unsorted", x.element_shape)
            return x
        return _along_beams(x.stack(), parent_ids, lengths)
