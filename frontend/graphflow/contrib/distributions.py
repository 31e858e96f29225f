"""tf.contrib.distributions: those of tf.distributions, and some over vectors."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
