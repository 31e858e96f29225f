"""`tf.data` and `tf.data.experimental`, under their names from before 1.4 and 1.13."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
