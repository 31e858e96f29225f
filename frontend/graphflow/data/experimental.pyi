from graphflow._src.data import experimental as _experimental
from graphflow._src.data.dataset import AUTOTUNE as AUTOTUNE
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
from graphflow._src.data.grouping import bucket_by_sequence_length as bucket_by_sequence_length
from graphflow._src.data.grouping import group_by_window as group_by_window
from graphflow._src.data.options import DistributeOptions as DistributeOptions
from graphflow._src.data.options import MapVectorizationOptions as MapVectorizationOptions
from graphflow._src.data.options import OptimizationOptions as OptimizationOptions
from graphflow._src.data.options import ThreadingOptions as ThreadingOptions
from graphflow._src.data.structure import get_structure as get_structure
from graphflow._src.data.tables import CsvDataset as CsvDataset
from graphflow._src.data.tables import (
    make_batched_features_dataset as make_batched_features_dataset,
)
from graphflow._src.data.tables import make_csv_dataset as make_csv_dataset
from graphflow._src.data.tables import parse_example_dataset as parse_example_dataset

map_and_batch_with_legacy_function = _experimental.map_and_batch
