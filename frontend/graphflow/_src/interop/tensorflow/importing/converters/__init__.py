"""The converters of TensorFlow's ops, by family. Each module adds to one table."""
