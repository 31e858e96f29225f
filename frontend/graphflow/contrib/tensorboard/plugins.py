"""tf.contrib.tensorboard.plugins: TensorBoard's own."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
