"""TensorFlow's old spellings, inner functions and small utilities."""
