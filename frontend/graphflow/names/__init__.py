"""Tables of the other names that TensorFlow has had for things. Plain data, with no imports."""
