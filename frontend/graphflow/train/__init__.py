"""tf.train: optimizers, and all else that runs and watches training."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__, __name__)
