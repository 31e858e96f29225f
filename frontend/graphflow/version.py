"""The version of TensorFlow's API, and graphflow's own."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
