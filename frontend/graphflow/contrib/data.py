"""tf.contrib.data: where tf.data and its experimental part were before 1.4 and 1.13."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
