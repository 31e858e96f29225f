"""tf.io"""

from graphflow import filesystem as gfile
from graphflow.ops.parsing import *
from graphflow.ops.queues import PaddingFIFOQueue, QueueBase, RandomShuffleQueue
from graphflow.train.producers import match_filenames_once
