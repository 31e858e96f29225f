"""Graphs in TensorFlow's own formats, for TensorFlow to load and run."""
