"""The other names that TensorFlow has had for things. The tables import nothing."""
