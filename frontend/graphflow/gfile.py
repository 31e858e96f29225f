"""tf.gfile: tf.io.gfile under its earlier names, and those of its arguments."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
