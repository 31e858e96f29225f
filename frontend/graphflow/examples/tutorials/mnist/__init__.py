"""The MNIST tutorial's data and network."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
