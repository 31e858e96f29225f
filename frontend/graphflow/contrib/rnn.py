"""The cells of `tf.nn.rnn_cell`, and more cells, wrappers and stacks."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
