"""tf.contrib.layers: tf.layers with other defaults and variable names, under `arg_scope`."""
