"""tf.compat: text and bytes alike, and `v1`, which is graphflow itself."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
