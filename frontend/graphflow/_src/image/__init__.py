"""tf.image: images are [height, width, channels], with or without batch axes in front."""
