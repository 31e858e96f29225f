"""tf.train: optimizers, learning rates and the global step."""

from graphflow.train.optimizer import *
from graphflow.train.optimizers import *
from graphflow.train.schedules import *
from graphflow.train.step import *
