"""tf.contrib.rnn: tf.nn.rnn_cell, with more cells, wrappers and stacks."""
