"""Summary ops, each tagged with its own name in the graph."""

from __future__ import annotations

import re
from collections.abc import Iterable

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.scopes import GraphKeys, get_collection, name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow_format.ir.dtypes import float32, string
from graphflow_format.tensorflow import messages

Collections = Iterable[str] | None


def collected(summary: Tensor, collections: Collections) -> Tensor:
    keys = [GraphKeys.SUMMARIES] if collections is None else collections
    summary.graph.add_to_collections(keys, summary)
    return summary


def _clean(name: str) -> str:
    return re.sub(r"[^-/\w.]", "_", name, flags=re.ASCII).lstrip("/")


def _summarize(
    op: str,
    name: str,
    family: str | None,
    collections: Collections,
    *inputs: TensorLike,
    **attrs: object,
) -> Tensor:
    # TensorBoard groups by a tag's first part, so the family comes again before the name scope.
    prefix = "" if family is None else f"{_clean(family)}/"
    with name_scope(prefix + (_clean(name or "") or op), values=inputs) as scope:
        summary = apply(op, prefix + scope.rstrip("/"), *inputs, name=scope, **attrs)
    return collected(summary, collections)


def scalar(
    name: str, tensor: TensorLike, collections: Collections = None, family: str | None = None
) -> Tensor:
    """A summary of one number, which TensorBoard plots against the step."""
    return _summarize("ScalarSummary", name, family, collections, tensor)


def histogram(
    name: str, values: TensorLike, collections: Collections = None, family: str | None = None
) -> Tensor:
    """A summary of how `values` are distributed."""
    return _summarize("HistogramSummary", name, family, collections, values)


def image(
    name: str,
    tensor: TensorLike,
    max_outputs: int = 3,
    collections: Collections = None,
    family: str | None = None,
    max_images: int | None = None,
) -> Tensor:
    """The first `max_outputs` of a batch. Floats are scaled to fit, image by image.

    `max_images` is the name that `max_outputs` had in TensorFlow 0.x.
    """
    most = max_outputs if max_images is None else max_images
    return _summarize("ImageSummary", name, family, collections, tensor, max_outputs=most)


def audio(
    name: str,
    tensor: TensorLike,
    sample_rate: TensorLike,
    max_outputs: int = 3,
    collections: Collections = None,
    family: str | None = None,
) -> Tensor:
    """The first `max_outputs` sounds of a batch, whose samples lie in [-1, 1]."""
    inputs = (convert_to_tensor(x, float32) for x in (tensor, sample_rate))
    return _summarize("AudioSummaryV2", name, family, collections, *inputs, max_outputs=max_outputs)


def tensor_summary(
    name: str,
    tensor: TensorLike,
    summary_description: str | None = None,
    collections: Collections = None,
    summary_metadata: messages.SummaryMetadata | None = None,
    family: str | None = None,
    display_name: str | None = None,
) -> Tensor:
    """A summary that holds a whole tensor, for the plugin that `summary_metadata` names."""
    metadata = messages.SummaryMetadata()
    if summary_metadata is not None:
        metadata.CopyFrom(summary_metadata)
    metadata.MergeFrom(
        messages.SummaryMetadata(display_name=display_name, summary_description=summary_description)
    )
    serialized = metadata.SerializeToString()
    return _summarize("TensorSummaryV2", name, family, collections, tensor, serialized)


def text(name: str, tensor: TensorLike, collections: Collections = None) -> Tensor:
    """Markdown. A vector or a matrix is shown as a table."""
    metadata = messages.SummaryMetadata(plugin_data={"plugin_name": "text"})
    return tensor_summary(name, convert_to_tensor(tensor, string), None, collections, metadata)


def merge(
    inputs: Iterable[TensorLike], collections: Collections = None, name: str | None = None
) -> Tensor:
    """One summary with the values of all `inputs`, whose tags must differ."""
    summaries = list(inputs)
    with name_scope(name and _clean(name), "Merge", summaries):
        return collected(apply("MergeSummary", summaries), collections or ())


def merge_all(
    key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None
) -> Tensor | None:
    """All the summaries of a collection as one, or None if it has none."""
    summaries = get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None
