from graphflow._src.contrib.data import batch_and_drop_remainder as batch_and_drop_remainder
from graphflow._src.data.dataset import AUTOTUNE as AUTOTUNE
from graphflow._src.data.dataset import Dataset as Dataset
from graphflow._src.data.experimental import Counter as Counter
from graphflow._src.data.experimental import choose_from_datasets as choose_from_datasets
from graphflow._src.data.experimental import copy_to_device as copy_to_device
from graphflow._src.data.experimental import enumerate_dataset as enumerate_dataset
from graphflow._src.data.experimental import get_single_element as get_single_element
from graphflow._src.data.experimental import ignore_errors as ignore_errors
from graphflow._src.data.experimental import map_and_batch as map_and_batch
from graphflow._src.data.experimental import parallel_interleave as parallel_interleave
from graphflow._src.data.experimental import prefetch_to_device as prefetch_to_device
from graphflow._src.data.experimental import sample_from_datasets as sample_from_datasets
from graphflow._src.data.experimental import scan as scan
from graphflow._src.data.experimental import shuffle_and_repeat as shuffle_and_repeat
from graphflow._src.data.experimental import unbatch as unbatch
from graphflow._src.data.files import FixedLengthRecordDataset as FixedLengthRecordDataset
from graphflow._src.data.files import TextLineDataset as TextLineDataset
from graphflow._src.data.files import TFRecordDataset as TFRecordDataset
from graphflow._src.data.grouping import bucket_by_sequence_length as bucket_by_sequence_length
from graphflow._src.data.grouping import group_by_window as group_by_window
from graphflow._src.data.iterator import Iterator as Iterator
from graphflow._src.data.tables import CsvDataset as CsvDataset
from graphflow._src.data.tables import (
    make_batched_features_dataset as make_batched_features_dataset,
)
from graphflow._src.data.tables import make_csv_dataset as make_csv_dataset
from graphflow._src.data.tables import parse_example_dataset as parse_example_dataset
