"""TensorFlow's checkpoint files, in and out."""
