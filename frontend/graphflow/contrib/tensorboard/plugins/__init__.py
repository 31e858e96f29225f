"""tf.contrib.tensorboard.plugins: TensorBoard's own."""

LAZY = {"projector": "tensorboard.plugins.projector:"}
