"""The MNIST tutorial's data and network."""
