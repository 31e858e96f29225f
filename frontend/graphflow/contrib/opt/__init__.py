"""tf.contrib.opt: SciPy's minimizers, and variants of Adam and momentum."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__, __name__)
