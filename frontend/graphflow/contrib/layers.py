"""tf.contrib.layers: tf.layers with other defaults and variable names, under `arg_scope`."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
