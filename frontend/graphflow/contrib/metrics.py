"""The metrics of `tf.metrics`, with the predictions first."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
