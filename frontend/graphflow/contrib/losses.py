"""The losses of `tf.losses`, with the predictions first and weights for leading axes."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
