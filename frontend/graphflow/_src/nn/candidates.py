"""Candidate samplers, and the losses that score a few sampled classes in place of all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphflow._src.core.build import convert_to_tensor, make_op
from graphflow._src.core.naming import composite, hidden, reserve
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.nn import losses
from graphflow._src.nn.embedding import embedding_lookup
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import where, where_v2
from graphflow._src.ops.linalg import matmul
from graphflow._src.ops.random import seed_attrs
from graphflow._src.ops.reductions import reduce_any, reduce_sum
from graphflow_format.ir.dtypes import float32, int32, int64


class Candidates(NamedTuple):
    sampled_candidates: Tensor
    true_expected_count: Tensor
    sampled_expected_count: Tensor


def _sampler(op_type: str, **attrs: Any) -> Callable[..., Candidates]:
    def function(
        true_classes: TensorLike,
        num_true: int,
        num_sampled: int,
        unique: bool,
        range_max: int,
        seed: int | None = None,
        name: str | None = None,
    ) -> Candidates:
        sizes = {"num_true": num_true, "num_sampled": num_sampled, "range_max": range_max}
        op = make_op(
            op_type, true_classes, name=name, unique=unique, **sizes, **attrs, **seed_attrs(seed)
        )
        return Candidates(*op.outputs)

    return function


uniform_candidate_sampler = _sampler("UniformCandidateSampler")
log_uniform_candidate_sampler = _sampler("LogUniformCandidateSampler")
learned_unigram_candidate_sampler = _sampler("LearnedUnigramCandidateSampler")


def fixed_unigram_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Sequence[float] = (),
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    """Each line of `vocab_file`, which is read now, ends with a class's weight."""
    if bool(vocab_file) == bool(len(unigrams)):
        raise ValueError("Give exactly one of vocab_file and unigrams")
    if vocab_file:
        lines = Path(vocab_file).read_bytes().splitlines()
        unigrams = [float(line.rpartition(b",")[2]) for line in lines if line]
    weights = np.pad(np.array(unigrams, np.float32) ** distortion, (num_reserved_ids, 0))
    sampler = _sampler("FixedUnigramCandidateSampler", weights=weights[shard::num_shards].copy())
    return sampler(true_classes, num_true, num_sampled, unique, range_max, seed, name)


def all_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    """The classes below `num_sampled`, each once."""
    seed_attrs(seed)  # later ops get the seeds that they would after any other sampler
    with name_scope(name, "AllCandidateSampler", [true_classes]) as scope:
        classes = arrays.range(num_sampled, dtype=int64, name=scope)
        return Candidates(classes, *(arrays.ones_like(x, float32) for x in (true_classes, classes)))


def _hits(true_classes: TensorLike, sampled: TensorLike) -> Tensor:
    """Whether each true class of each example is each candidate."""
    return m.equal(arrays.expand_dims(m.cast(true_classes, int64), -1), m.cast(sampled, int64))


def compute_accidental_hits(
    true_classes: TensorLike,
    sampled_candidates: TensorLike,
    num_true: int,
    seed: int | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The example, the candidate's position and the lowest float, for each hit."""
    seed_attrs(seed)  # TensorFlow's op takes a seed too, and draws nothing
    with name_scope(name, "ComputeAccidentalHits", [true_classes, sampled_candidates]):
        found = where(_hits(arrays.reshape(true_classes, [-1, num_true]), sampled_candidates))
        rows = m.cast(found[:, 0], int32)
        return rows, found[:, 2], arrays.fill(arrays.shape(rows), float32.min)


def _sampled_logits(
    weights: Any,
    biases: Any,
    labels: TensorLike,
    inputs: TensorLike,
    num_true: int,
    candidates: Any,
    remove_accidental_hits: bool,
    partition_strategy: str,
) -> tuple[Tensor, Tensor]:
    """The logits of the true classes and then the sampled ones, and the target of each."""
    x = convert_to_tensor(inputs, name="inputs")
    sampled, true_counts, sampled_counts = map(arrays.stop_gradient, candidates)
    truth = arrays.reshape(m.cast(labels, int64), [-1, num_true])

    def rows(table: Any, ids: Tensor) -> Any:
        return m.cast(embedding_lookup(table, ids, partition_strategy), x.dtype)

    def offsets(ids: Tensor, counts: Tensor) -> Any:
        found = arrays.reshape(rows(biases, ids), arrays.shape(ids))
        return found - m.cast(m.log(counts), x.dtype)

    true = reduce_sum(x[:, None] * rows(weights, truth), -1) + offsets(truth, true_counts)
    false = matmul(x, rows(weights, sampled), transpose_b=True) + offsets(sampled, sampled_counts)
    if remove_accidental_hits:
        seed_attrs(None)  # as compute_accidental_hits does
        false = where_v2(reduce_any(_hits(truth, sampled), 1), x.dtype.min, false)
    targets = [arrays.ones_like(true) / num_true, arrays.zeros_like(false)]
    return arrays.concat([true, false], 1), arrays.concat(targets, 1)


def _sampled_loss(
    default_name: str, removes_hits: bool, loss: Callable[[Tensor, Tensor], Tensor]
) -> Callable[..., Tensor]:
    def function(
        weights: Any,
        biases: Any,
        labels: TensorLike,
        inputs: TensorLike,
        num_sampled: int,
        num_classes: int,
        num_true: int = 1,
        sampled_values: Any = None,
        remove_accidental_hits: bool = removes_hits,
        partition_strategy: str = "mod",
        name: str | None = default_name,
        seed: int | None = None,
    ) -> Tensor:
        with composite(name, default_name, [weights, biases, inputs, labels]):
            classes = convert_to_tensor(labels, name="labels")
            # Integer labels go to the sampler as they are, so that nothing has to run before it.
            classes = classes if classes.dtype is int32 else m.cast(classes, int64)
            candidates = sampled_values or log_uniform_candidate_sampler(
                classes, num_true, num_sampled, True, num_classes, seed
            )
            options = num_true, candidates, remove_accidental_hits, partition_strategy
            logits, targets = _sampled_logits(weights, biases, classes, inputs, *options)
        return loss(targets, logits)

    return function


def _noise_contrast(targets: Tensor, logits: Tensor) -> Tensor:
    with hidden("nce_loss"):
        targets = arrays.stop_gradient(targets)
    each = losses.sigmoid_cross_entropy_with_logits(
        labels=targets, logits=logits, name="sampled_losses"
    )
    reserve("Shape", "strided_slice", "stack", "ones", "MatMul")
    return reduce_sum(each, 1, name="Reshape")


nce_loss = _sampled_loss("nce_loss", removes_hits=False, loss=_noise_contrast)
sampled_softmax_loss = _sampled_loss(
    "sampled_softmax_loss",
    removes_hits=True,
    loss=lambda z, x: losses.softmax_cross_entropy_with_logits_v2(
        arrays.stop_gradient(z, "labels_stop_gradient"), x
    ),
)
