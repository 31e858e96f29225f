"""tf.contrib.layers: tf.layers with other defaults and variable names, under `arg_scope`."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__, __name__)
