"""The distributions of `tf.distributions`, and some multivariate ones."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
