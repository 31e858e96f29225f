"""tf.contrib.seq2seq: decoders, attention, beam search and the loss of sequences."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__, __name__)
