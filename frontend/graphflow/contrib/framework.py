"""tf.contrib.framework: argument scopes, and finding and restoring variables."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
