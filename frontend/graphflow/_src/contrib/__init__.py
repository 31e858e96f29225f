"""tf.contrib: the parts that programs still use, as thin layers over the core."""
