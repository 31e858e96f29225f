"""tf.metrics: each gives a value, and an op that adds a batch to its local variables."""
