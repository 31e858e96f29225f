"""tf.metrics: each gives a value, and an op that adds a batch to its local variables."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__, __name__)
