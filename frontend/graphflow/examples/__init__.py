"""The modules that TensorFlow's own tutorials import."""
