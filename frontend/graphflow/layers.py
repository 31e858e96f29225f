"""tf.layers: layers as classes, and as functions that make one and call it."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
