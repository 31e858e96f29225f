"""tf.python_io: TFRecord files, outside a graph."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
