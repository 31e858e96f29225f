"""MNIST in memory, served in batches in the order that TensorFlow serves them."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
