"""tf.flags: absl's flags, parsed on first use, and as lenient as early TensorFlow's were."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
