"""tf.contrib.legacy_seq2seq: unrolled models over lists that have a tensor for each step."""
