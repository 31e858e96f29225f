"""A model as a torch module."""
