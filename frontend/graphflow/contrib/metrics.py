"""tf.contrib.metrics: tf.metrics with the predictions first."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
