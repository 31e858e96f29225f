"""Reading TensorFlow's graphs."""
