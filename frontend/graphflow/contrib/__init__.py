"""tf.contrib: the parts that programs still use, as thin layers over the core."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__)
