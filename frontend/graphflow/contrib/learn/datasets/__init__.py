"""tf.contrib.learn.datasets."""

LAZY = {"mnist": "examples.tutorials.mnist.input_data"}
