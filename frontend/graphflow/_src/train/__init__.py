"""tf.train: optimizers, and all else that runs and watches training."""
