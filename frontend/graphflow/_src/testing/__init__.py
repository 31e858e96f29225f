"""tf.test: unit tests of graphs, and what devices there are."""
