"""tf.contrib.learn.datasets."""
