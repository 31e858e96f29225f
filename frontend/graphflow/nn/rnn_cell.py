"""tf.nn.rnn_cell: recurrent cells and their wrappers."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
