"""A model as a jax function."""
