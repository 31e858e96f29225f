"""The MNIST tutorial's data and network."""

from graphflow.examples.tutorials.mnist import input_data, mnist

__all__ = ["input_data", "mnist"]
