"""tf.image: images are [height, width, channels], with or without batch axes in front."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__, __name__)
