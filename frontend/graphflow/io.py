"""tf.io"""

from graphflow import filesystem as gfile
from graphflow.ops.boxed_sparse import *
from graphflow.ops.examples import *
from graphflow.ops.parsing import *
from graphflow.ops.queues import PaddingFIFOQueue, QueueBase, RandomShuffleQueue
from graphflow.python_io import *
from graphflow.train.producers import match_filenames_once
