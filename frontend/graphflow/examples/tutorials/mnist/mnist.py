"""The tutorial's network of two hidden layers, with TensorFlow's names for its variables."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
