"""`tf.io.gfile`, with its earlier names for functions and arguments."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
