"""tf.test: unit tests of graphs, and what devices there are."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
