"""Connectionist temporal classification. The last class is the blank, unless one is named."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphflow._src.autodiff.custom_gradients import custom_gradient
from graphflow._src.core.build import convert_to_tensor, make_op
from graphflow._src.core.naming import composite, named, named_outputs, was_at
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arguments import required, required_name
from graphflow._src.ops.indexing import gather, gather_nd, one_hot, sequence_mask, where, where_v2
from graphflow._src.ops.reductions import argmax, cumsum, reduce_max, reduce_sum
from graphflow._src.ops.sequences import roll
from graphflow._src.ops.sparse_layout import sparse_tensor_to_dense
from graphflow_format.ir.dtypes import int64


def ctc_loss(
    labels: SparseTensor,
    inputs: TensorLike | None = None,
    sequence_length: TensorLike | None = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: TensorLike | None = None,
) -> Tensor:
    """Minus the log probability of each sequence's labels, summed over all their alignments."""
    if not isinstance(labels, SparseTensor):
        raise TypeError(f"The labels of ctc_loss must be a SparseTensor, not {labels!r}")
    x = required_name("logits", logits, "inputs", inputs)
    lengths = required("sequence_length", sequence_length)

    # The op has no gradient rule, so that a second derivative is refused, as in TensorFlow.
    @custom_gradient
    def differentiable(scores: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        loss, slope = make_op(
            "CTCLoss",
            scores,
            labels.indices,
            labels.values,
            lengths,
            preprocess_collapse_repeated=preprocess_collapse_repeated,
            ctc_merge_repeated=ctc_merge_repeated,
            ignore_longer_outputs_than_inputs=ignore_longer_outputs_than_inputs,
        ).outputs
        return loss, lambda gradient: gradient[:, None] * slope

    x = convert_to_tensor(x) if time_major else arrays.transpose(x, [1, 0, 2])
    with composite(None, "CTCLoss", [x]):
        return named(differentiable(x))


def _packed(ids: Tensor, kept: Tensor, merge_repeated: bool = False) -> SparseTensor:
    """The kept ids of each row, moved to its start. A repeat is an id equal to the one before."""
    if merge_repeated:
        kept &= m.not_equal(ids, arrays.pad(ids, [[0, 0], [1, 0]], constant_values=-1)[:, :-1])
    at, counts = where(kept), cumsum(m.cast(kept, int64), 1)
    indices = arrays.stack([at[:, 0], gather_nd(counts, at) - 1], 1)
    sizes = [arrays.shape(ids, out_type=int64)[0], m.maximum(reduce_max(counts), 0)]
    return SparseTensor(indices, gather_nd(ids, at), sizes)


def ctc_loss_v2(
    labels: SparseTensor | TensorLike,
    logits: TensorLike,
    label_length: TensorLike,
    logit_length: TensorLike,
    logits_time_major: bool = True,
    unique: Sequence[Tensor] | None = None,
    blank_index: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`ctc_loss` with a choice of blank. For dense labels it is 0 by default.

    `unique` is a hint for speed, and changes no result.
    """
    with name_scope(name, "ctc_loss", [labels, logits]):
        x = convert_to_tensor(logits, name="logits")
        if not isinstance(labels, SparseTensor):
            ids = convert_to_tensor(labels, name="labels")
            labels = _packed(ids, sequence_mask(label_length, arrays.dimension(ids, 1)))
        elif blank_index is None:
            raise ValueError("Sparse labels need a blank_index")
        blank = (blank_index or 0) % arrays.dimension(x, 2)
        x = arrays.concat([x[..., :blank], x[..., blank + 1 :], x[..., blank : blank + 1]], 2)
        ids = labels.values
        shifted = where_v2(ids < m.cast(blank, ids.dtype), ids, ids - 1)
        labels = SparseTensor(labels.indices, shifted, labels.dense_shape)
        return ctc_loss(labels, x, logit_length, time_major=logits_time_major)


def collapse_repeated(
    labels: TensorLike, seq_length: TensorLike, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Each row with its runs of equal labels made one, padded with zeros, and the new lengths."""
    with name_scope(name, "collapse_repeated_labels", [labels, seq_length]):
        ids = convert_to_tensor(labels, name="labels")
        lengths, width = convert_to_tensor(seq_length, name="seq_length"), arrays.dimension(ids, 1)
        is_new = m.not_equal(ids, roll(ids, 1, 1)) | m.equal(arrays.range(width), 0)
        kept = sequence_mask(lengths, width) & is_new
        collapsed = sparse_tensor_to_dense(_packed(ids, kept), validate_indices=False)
        return collapsed, reduce_sum(m.cast(kept, lengths.dtype), 1)


def ctc_unique_labels(labels: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The distinct labels of each row, padded with zeros, and each label's place among them."""
    with name_scope(name, "ctc_unique_labels", [labels]):
        ids = m.cast(convert_to_tensor(labels, name="labels"), int64)
        width = arrays.shape(ids, out_type=int64)[1]
        first = argmax(m.to_int32(m.equal(ids[:, :, None], ids[:, None])), 2)
        is_first = m.to_int64(m.equal(first, arrays.range(width)))
        places = gather(cumsum(is_first, 1) - 1, first, batch_dims=1)
        slots = one_hot(places, width, dtype=int64)
        return reduce_sum(slots * (ids * is_first)[..., None], 1), m.to_int32(places)


def _decoded(paths: list[SparseTensor], scores: Tensor) -> tuple[list[SparseTensor], Tensor]:
    """As the outputs of one op: the indices of each path, their values and shapes, the scores."""
    parts = [x for kind in zip(*(path.components() for path in paths), strict=True) for x in kind]
    *parts, scores = named_outputs([*parts, arrays.stop_gradient(scores)])
    was_at(scores, "StopGradient")
    return [SparseTensor(*parts[i :: len(paths)]) for i in range(len(paths))], scores


def ctc_greedy_decoder(
    inputs: TensorLike, sequence_length: TensorLike, merge_repeated: bool = True
) -> tuple[list[SparseTensor], Tensor]:
    """The labels of the best path, and minus the sum of its logits."""
    with composite(None, "CTCGreedyDecoder", [inputs, sequence_length]):
        x = arrays.transpose(inputs, [1, 0, 2])
        best, live = argmax(x, 2), sequence_mask(sequence_length, arrays.dimension(x, 1))
        kept = live & (best < arrays.shape(x, out_type=int64)[2] - 1)
        score = -reduce_sum(where_v2(live, reduce_max(x, 2), 0), 1, True)
        return _decoded([_packed(best, kept, merge_repeated)], score)


def ctc_beam_search_decoder(
    inputs: TensorLike,
    sequence_length: TensorLike,
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
) -> tuple[list[SparseTensor], Tensor]:
    """The likeliest label sequences, and their log probabilities."""
    with composite(None, "CTCBeamSearchDecoder", [inputs, sequence_length]):
        paths, scores = make_op(
            "CTCBeamSearch", inputs, sequence_length, beam_width=beam_width, top_paths=top_paths
        ).outputs
        decoded = [_packed(ids, ids >= 0, merge_repeated) for ids in arrays.unstack(paths)]
        return _decoded(decoded, scores)


def ctc_beam_search_decoder_v2(
    inputs: TensorLike, sequence_length: TensorLike, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[SparseTensor], Tensor]:
    """The likeliest label sequences and their log probabilities, with repeated labels kept."""
    return ctc_beam_search_decoder(inputs, sequence_length, beam_width, top_paths, False)
