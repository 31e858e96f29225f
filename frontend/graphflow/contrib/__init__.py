"""tf.contrib: the parts that programs still use, as thin layers over the core."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
