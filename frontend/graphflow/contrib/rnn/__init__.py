"""tf.contrib.rnn: tf.nn.rnn_cell, with more cells, wrappers and stacks."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__, "graphflow.nn.rnn_cell", __name__)

LAZY = {
    "_linear": "nn.rnn_cell._linear",
    "static_bidirectional_rnn": "nn.static_bidirectional_rnn",
    "static_rnn": "nn.static_rnn",
}
