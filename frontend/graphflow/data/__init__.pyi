from graphflow._src.data.dataset import AUTOTUNE as AUTOTUNE
from graphflow._src.data.dataset import Dataset as Dataset
from graphflow._src.data.files import FixedLengthRecordDataset as FixedLengthRecordDataset
from graphflow._src.data.files import TextLineDataset as TextLineDataset
from graphflow._src.data.files import TFRecordDataset as TFRecordDataset
from graphflow._src.data.iterator import Iterator as Iterator
from graphflow._src.data.iterator import make_initializable_iterator as make_initializable_iterator
from graphflow._src.data.iterator import make_one_shot_iterator as make_one_shot_iterator
from graphflow._src.data.options import Options as Options
from graphflow._src.data.structure import DatasetSpec as DatasetSpec
from graphflow._src.data.structure import get_output_classes as get_output_classes
from graphflow._src.data.structure import get_output_shapes as get_output_shapes
from graphflow._src.data.structure import get_output_types as get_output_types

from . import experimental as experimental
