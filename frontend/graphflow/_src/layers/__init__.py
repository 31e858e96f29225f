"""tf.layers: layers as classes, and as functions that make one and call it."""
