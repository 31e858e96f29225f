"""tf.contrib.legacy_seq2seq: unrolled models over lists that have a tensor for each step."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__, __name__)

LAZY = {"linear": "nn.rnn_cell._linear"}
