"""tf.metrics: each gives a value, and an op that adds a batch to its local variables."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
