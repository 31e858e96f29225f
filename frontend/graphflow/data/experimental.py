"""tf.data.experimental: transformations for `Dataset.apply`."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
