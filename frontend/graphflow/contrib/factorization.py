"""tf.contrib.factorization: k-means as a graph."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
