"""tf.image: images are [height, width, channels], with or without batch axes in front."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
