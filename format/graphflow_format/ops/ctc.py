"""Connectionist temporal classification (Graves et al., 2006).

Logits are [time, batch, classes], and the last class is the blank.
"""

from __future__ import annotations

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import FLOATS, INDICES, int64
from graphflow_format.ir.shapes import Dims, TensorType
from graphflow_format.ops.schema import Effect, Kind, Schema, own, same


def _sizes(logits: TensorType, lengths: TensorType) -> Dims:
    (batch,) = shapes.with_rank(lengths.shape, 1)
    steps, batch, classes = shapes.with_rank(shapes.merge(logits.shape, (None, batch, None)), 3)
    if classes == 0:
        raise ValueError("The logits need at least one class, the blank")
    return steps, batch, classes


def _loss(
    logits: TensorType, indices: TensorType, values: TensorType, lengths: TensorType, **attrs: bool
) -> list[TensorType]:
    shapes.merge(indices.shape, (*shapes.with_rank(values.shape, 1), 2))
    sizes = _sizes(logits, lengths)
    return [TensorType(logits.dtype, sizes[1:2]), TensorType(logits.dtype, sizes)]


def _beams(
    logits: TensorType, lengths: TensorType, beam_width: int, top_paths: int
) -> list[TensorType]:
    if not 1 <= top_paths <= beam_width:
        raise ValueError(f"top_paths must be in [1, {beam_width}], the beam width, not {top_paths}")
    steps, batch, _ = _sizes(logits, lengths)
    return [
        TensorType(int64, (top_paths, batch, steps)),
        TensorType(logits.dtype, (batch, top_paths)),
    ]


_LOGITS, _LENGTHS = {"inputs": same(FLOATS, 3)}, {"sequence_length": own(INDICES, 1)}
_FLAGS = "preprocess_collapse_repeated", "ctc_merge_repeated", "ignore_longer_outputs_than_inputs"

# The second output is the gradient of the first with respect to the logits.
Schema(
    "CTCLoss",
    _LOGITS | {"labels_indices": own(INDICES, 2), "labels_values": own(INDICES, 1)} | _LENGTHS,
    _loss,
    attrs=dict.fromkeys(_FLAGS, Kind.BOOL),
    effects=Effect.HOST,
)
# The best label sequences, each padded with -1, and their log probabilities.
Schema(
    "CTCBeamSearch",
    _LOGITS | _LENGTHS,
    _beams,
    attrs={"beam_width": Kind.INT, "top_paths": Kind.INT},
    effects=Effect.HOST,
)
