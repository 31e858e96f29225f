"""The modules that TensorFlow's own tutorials import."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
