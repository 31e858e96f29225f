"""tf.nn: the building blocks of neural networks."""
