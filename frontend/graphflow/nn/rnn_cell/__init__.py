"""tf.nn.rnn_cell. It has no `__all__`, which would put the cells in tf.nn too."""

# ruff: noqa: F401, F403
from graphflow.nn.rnn_cell.base import *
from graphflow.nn.rnn_cell.base import linear as _linear
from graphflow.nn.rnn_cell.cells import *
from graphflow.nn.rnn_cell.wrappers import *
