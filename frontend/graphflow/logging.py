"""tf.logging, on the standard logger named "tensorflow", which programs configure by name."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
