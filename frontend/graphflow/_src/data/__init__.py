"""tf.data: input pipelines, in graph mode."""
