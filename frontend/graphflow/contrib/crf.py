"""tf.contrib.crf: linear-chain conditional random fields."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
