from graphflow._src.image.codecs import decode_and_crop_jpeg as decode_and_crop_jpeg
from graphflow._src.image.codecs import decode_bmp as decode_bmp
from graphflow._src.image.codecs import decode_gif as decode_gif
from graphflow._src.image.codecs import decode_image as decode_image
from graphflow._src.image.codecs import decode_jpeg as decode_jpeg
from graphflow._src.image.codecs import decode_png as decode_png
from graphflow._src.image.codecs import encode_jpeg as encode_jpeg
from graphflow._src.image.codecs import extract_jpeg_shape as extract_jpeg_shape
from graphflow._src.interop.tensorflow.writing.files import write_graph as write_graph
from graphflow._src.io.tf_records import TFRecordCompressionType as TFRecordCompressionType
from graphflow._src.io.tf_records import TFRecordOptions as TFRecordOptions
from graphflow._src.io.tf_records import TFRecordWriter as TFRecordWriter
from graphflow._src.io.tf_records import tf_record_iterator as tf_record_iterator
from graphflow._src.ops.boxed_sparse import deserialize_many_sparse as deserialize_many_sparse
from graphflow._src.ops.boxed_sparse import serialize_many_sparse as serialize_many_sparse
from graphflow._src.ops.boxed_sparse import serialize_sparse as serialize_sparse
from graphflow._src.ops.encodings import decode_base64 as decode_base64
from graphflow._src.ops.encodings import decode_compressed as decode_compressed
from graphflow._src.ops.encodings import encode_base64 as encode_base64
from graphflow._src.ops.encodings import is_jpeg as is_jpeg
from graphflow._src.ops.encodings import parse_tensor as parse_tensor
from graphflow._src.ops.encodings import serialize_tensor as serialize_tensor
from graphflow._src.ops.examples import FixedLenFeature as FixedLenFeature
from graphflow._src.ops.examples import FixedLenSequenceFeature as FixedLenSequenceFeature
from graphflow._src.ops.examples import SparseFeature as SparseFeature
from graphflow._src.ops.examples import TFRecordReader as TFRecordReader
from graphflow._src.ops.examples import VarLenFeature as VarLenFeature
from graphflow._src.ops.examples import decode_json_example as decode_json_example
from graphflow._src.ops.examples import parse_example as parse_example
from graphflow._src.ops.examples import parse_sequence_example as parse_sequence_example
from graphflow._src.ops.examples import parse_single_example as parse_single_example
from graphflow._src.ops.examples import (
    parse_single_sequence_example as parse_single_sequence_example,
)
from graphflow._src.ops.parsing import decode_csv as decode_csv
from graphflow._src.ops.parsing import decode_raw as decode_raw
from graphflow._src.ops.parsing import matching_files as matching_files
from graphflow._src.ops.parsing import read_file as read_file
from graphflow._src.ops.parsing import write_file as write_file
from graphflow._src.ops.queues import PaddingFIFOQueue as PaddingFIFOQueue
from graphflow._src.ops.queues import QueueBase as QueueBase
from graphflow._src.ops.queues import RandomShuffleQueue as RandomShuffleQueue
from graphflow._src.queue_runners.producers import match_filenames_once as match_filenames_once

from . import gfile as gfile
