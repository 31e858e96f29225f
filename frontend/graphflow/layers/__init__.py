"""tf.layers: layers as classes, and as functions that make one and call it."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__, __name__)
