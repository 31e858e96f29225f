"""The layers, scopes, variables, losses and metrics of `tf.contrib` under one name."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
