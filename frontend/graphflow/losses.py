"""tf.losses: weighted losses that are reduced to a number and kept in a collection."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
