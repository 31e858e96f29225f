"""tf.io.gfile: local files, with TensorFlow's errors."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
