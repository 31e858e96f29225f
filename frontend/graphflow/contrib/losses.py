"""tf.contrib.losses: tf.losses with the predictions first, and weights for leading axes."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
