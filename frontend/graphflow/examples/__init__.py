"""The modules that TensorFlow's own tutorials import."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
