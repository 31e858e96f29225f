"""tf.contrib.legacy_seq2seq: unrolled models over lists that have a tensor for each step."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
