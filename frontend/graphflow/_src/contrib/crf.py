"""tf.contrib.crf: linear-chain conditional random fields.

Scores are [batch, time, tags], and `transition_params[i, j]` scores tag i followed by tag j.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite, hidden, named, renumbered, reserve, visible
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.functional import scan
from graphflow._src.ops.indexing import gather, gather_nd, sequence_mask, where_v2
from graphflow._src.ops.reductions import argmax, reduce_logsumexp, reduce_max, reduce_sum
from graphflow._src.variables.scopes import get_variable
from graphflow_format.ir.dtypes import Array, int32


def _mask(lengths: TensorLike, x: Tensor) -> Tensor:
    return sequence_mask(lengths, arrays.dimension(x, 1))


@hidden("crf")
def crf_unary_score(
    tag_indices: TensorLike, sequence_lengths: TensorLike, inputs: TensorLike
) -> Tensor:
    """The sum of each sequence's scores for its own tags."""
    x = convert_to_tensor(inputs)
    scores = gather(x, arrays.expand_dims(tag_indices, 2), batch_dims=2)[:, :, 0]
    return reduce_sum(scores * cast(_mask(sequence_lengths, x), x.dtype), 1)


@hidden("crf")
def crf_binary_score(
    tag_indices: TensorLike, sequence_lengths: TensorLike, transition_params: TensorLike
) -> Tensor:
    """The sum of each sequence's scores for the transitions between its tags."""
    tags = convert_to_tensor(tag_indices)
    scores = gather_nd(transition_params, arrays.stack([tags[:, :-1], tags[:, 1:]], 2))
    return reduce_sum(scores * cast(_mask(sequence_lengths, tags)[:, 1:], scores.dtype), 1)


@hidden("crf")
def crf_sequence_score(
    inputs: TensorLike,
    tag_indices: TensorLike,
    sequence_lengths: TensorLike,
    transition_params: TensorLike,
) -> Tensor:
    """The unnormalized log probability of each sequence's tags: unary plus binary score."""
    unary = crf_unary_score(tag_indices, sequence_lengths, inputs)
    return unary + crf_binary_score(tag_indices, sequence_lengths, transition_params)


def _forward(
    x: Tensor,
    lengths: TensorLike,
    transitions: TensorLike,
    combine: Callable[[Tensor, int], Tensor],
) -> Tensor:
    """[time, batch, tags]: the scores of the paths to each tag, reduced by `combine`.

    Past a sequence's length, its last scores repeat.
    """

    def step(paths: Tensor, now: tuple[Tensor, Tensor]) -> Tensor:
        scores, active = now
        extended = scores + combine(paths[:, :, None] + transitions, 1)
        return where_v2(active[:, None], extended, paths)

    active = _mask(lengths, x) & (arrays.range(arrays.dimension(x, 1)) > 0)
    steps = arrays.transpose(x, [1, 0, 2]), arrays.transpose(active)
    return convert_to_tensor(scan(step, steps, x[:, 0]))


@hidden("crf")
def crf_log_norm(
    inputs: TensorLike, sequence_lengths: TensorLike, transition_params: TensorLike
) -> Tensor:
    """The log partition function of each sequence: the log-sum-exp of the scores of all paths."""
    x, lengths = convert_to_tensor(inputs), convert_to_tensor(sequence_lengths)
    paths = _forward(x, lengths, transition_params, reduce_logsumexp)[-1]
    return where_v2(lengths > 0, reduce_logsumexp(paths, 1), 0)


@hidden("crf")
def crf_multitag_sequence_score(
    inputs: TensorLike,
    tag_bitmap: TensorLike,
    sequence_lengths: TensorLike,
    transition_params: TensorLike,
) -> Tensor:
    """The log-sum-exp of the scores of all paths through the tags that `tag_bitmap` allows."""
    allowed = where_v2(tag_bitmap, inputs, -np.inf)
    return crf_log_norm(allowed, sequence_lengths, transition_params)


def crf_log_likelihood(
    inputs: TensorLike,
    tag_indices: TensorLike,
    sequence_lengths: TensorLike,
    transition_params: TensorLike | None = None,
) -> tuple[Tensor, TensorLike]:
    """The log probability of each sequence's tags, and the transition scores.

    Without `transition_params`, they are a new variable named "transitions".
    """
    x, transitions = convert_to_tensor(inputs), transition_params
    if transitions is None:
        transitions = get_variable("transitions", [x.shape[2], x.shape[2]])
    scores = crf_sequence_score(x, tag_indices, sequence_lengths, transitions)
    with hidden("crf"):
        return scores - crf_log_norm(x, sequence_lengths, transitions), transitions


@hidden("crf")
def crf_decode(
    potentials: TensorLike, transition_params: TensorLike, sequence_length: TensorLike
) -> tuple[Tensor, Tensor]:
    """The best tags, with zeros after each sequence's end, and their score."""
    x, lengths = convert_to_tensor(potentials), cast(sequence_length, int32)
    best = _forward(x, lengths, transition_params, reduce_max)
    incoming = arrays.transpose(transition_params)

    def step_back(next_tags: Tensor, now: tuple[Tensor, Tensor]) -> Tensor:
        paths, time = now
        followed = cast(time + 1 < lengths, x.dtype)[:, None]
        return argmax(paths + followed * gather(incoming, next_tags), 1, output_type=int32)

    times = arrays.range(arrays.dimension(x, 1))
    unused = arrays.zeros([arrays.dimension(x, 0)], int32)
    tags = arrays.transpose(scan(step_back, (best, times), unused, reverse=True))
    tags, score = tags * cast(_mask(lengths, x), int32), reduce_max(best[-1], 1)
    renumbered("mul")
    # The results take the names that they have in TensorFlow, which builds other ops.
    if x.shape[1].value is None:
        with visible(), composite(None, "cond"):
            return named(tags, "Merge"), named(score, "Merge")
    with visible():
        reserve("ReverseSequence")
    return named(tags, "ReverseSequence"), named(score, "Max")


def viterbi_decode(score: Array, transition_params: Array) -> tuple[list[np.intp], np.floating]:
    """`crf_decode` in numpy, for one sequence."""
    best, pointers = score[0], []
    for scores in score[1:]:
        paths = best[:, None] + transition_params
        pointers.append(paths.argmax(0))
        best = scores + paths.max(0)
    tags = [np.argmax(best)]
    for earlier in reversed(pointers):
        tags.append(earlier[tags[-1]])
    return tags[::-1], np.max(best)
