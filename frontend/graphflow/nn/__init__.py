"""tf.nn: the building blocks of neural networks."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
