"""The layers of `tf.layers` with other defaults and variable names, for use with `arg_scope`."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
