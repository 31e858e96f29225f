"""tf.summary: what TensorBoard shows."""

from graphflow.summary.ops import (
    audio,
    histogram,
    image,
    merge,
    merge_all,
    scalar,
    tensor_summary,
    text,
)
from graphflow.summary.writer import FileWriter, FileWriterCache

__all__ = [
    "FileWriter", "FileWriterCache", "audio", "histogram", "image", "merge", "merge_all", "scalar",
    "tensor_summary", "text",
]  # fmt: skip

LAZY = {
    **{name: name for name in ("Event", "SessionLog", "Summary")},
    "SummaryDescription": "tensorboard.compat.proto.summary_pb2:SummaryDescription",
    "TaggedRunMetadata": "tensorboard.compat.proto.event_pb2:TaggedRunMetadata",
}
