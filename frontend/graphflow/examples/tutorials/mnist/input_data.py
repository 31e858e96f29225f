"""MNIST in memory, served in batches in the order that TensorFlow serves them."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
