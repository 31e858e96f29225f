"""The summary ops of TensorFlow 0.x, whose tags are kept as typed and may be tensors."""

from __future__ import annotations

from collections.abc import Iterable

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.scopes import GraphKeys, get_collection
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.summary.ops import Collections, collected
from graphflow_format.ir.dtypes import float32


def scalar_summary(
    tags: TensorLike, values: TensorLike, collections: Collections = None, name: str | None = None
) -> Tensor:
    """A summary of numbers. `tags` has the shape of `values`, and names each of them."""
    return collected(apply("ScalarSummary", tags, values, name=name), collections)


def histogram_summary(
    tag: TensorLike, values: TensorLike, collections: Collections = None, name: str | None = None
) -> Tensor:
    """A summary of how `values` are distributed."""
    return collected(apply("HistogramSummary", tag, values, name=name), collections)


def image_summary(
    tag: TensorLike,
    tensor: TensorLike,
    max_images: int = 3,
    collections: Collections = None,
    name: str | None = None,
) -> Tensor:
    """A summary of the first `max_images` of a batch."""
    summary = apply("ImageSummary", tag, tensor, max_outputs=max_images, name=name)
    return collected(summary, collections)


def audio_summary(
    tag: TensorLike,
    tensor: TensorLike,
    sample_rate: TensorLike,
    max_outputs: int = 3,
    collections: Collections = None,
    name: str | None = None,
) -> Tensor:
    """A summary of the first `max_outputs` sounds of a batch."""
    inputs = (convert_to_tensor(x, float32) for x in (tensor, sample_rate))
    summary = apply("AudioSummaryV2", tag, *inputs, max_outputs=max_outputs, name=name)
    return collected(summary, collections)


def merge_summary(
    inputs: Iterable[TensorLike], collections: Collections = None, name: str | None = None
) -> Tensor:
    """One summary with the values of all `inputs`."""
    return collected(apply("MergeSummary", list(inputs), name=name), collections or ())


def merge_all_summaries(key: str = GraphKeys.SUMMARIES) -> Tensor | None:
    """All the summaries of a collection as one, or None if it has none."""
    summaries = get_collection(key)
    return merge_summary(summaries) if summaries else None
