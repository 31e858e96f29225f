"""tf.contrib.rnn: tf.nn.rnn_cell, with more cells, wrappers and stacks."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
