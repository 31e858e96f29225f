"""The MNIST tutorial's data and network."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
