"""tf.data: input pipelines, in graph mode."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
