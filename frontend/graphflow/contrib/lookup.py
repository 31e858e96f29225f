"""tf.contrib.lookup: vocabularies, from words to ids and back."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
