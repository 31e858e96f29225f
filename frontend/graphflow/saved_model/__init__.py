"""tf.saved_model"""

from graphflow.namespaces import lazy

__getattr__, __dir__ = lazy(__name__, __name__)
