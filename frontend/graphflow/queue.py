"""tf.queue"""

from graphflow.ops.queues import *
