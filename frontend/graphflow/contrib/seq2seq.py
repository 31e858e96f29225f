"""tf.contrib.seq2seq: decoders, attention, beam search and the loss of sequences."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
