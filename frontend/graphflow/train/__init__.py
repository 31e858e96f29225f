"""tf.train: optimizers, and all else that runs and watches training."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
