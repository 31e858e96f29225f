"""tf.data: input pipelines, in graph mode."""

from graphflow.data.dataset import AUTOTUNE, Dataset
from graphflow.data.files import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from graphflow.data.iterator import Iterator, make_initializable_iterator, make_one_shot_iterator
from graphflow.data.structure import get_output_classes, get_output_shapes, get_output_types

__all__ = [
    "AUTOTUNE", "Dataset", "FixedLengthRecordDataset", "Iterator", "TFRecordDataset",
    "TextLineDataset", "get_output_classes", "get_output_shapes", "get_output_types",
    "make_initializable_iterator", "make_one_shot_iterator",
]  # fmt: skip
