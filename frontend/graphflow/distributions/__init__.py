"""tf.distributions"""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__, __name__)
