"""tf.contrib.legacy_seq2seq: unrolled models over lists that have a tensor for each step."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__, __name__)

LAZY = {
    "_extract_argmax_and_embed": "contrib.legacy_seq2seq.decoders._extract_argmax_and_embed",
    "linear": "nn.rnn_cell._linear",
}
