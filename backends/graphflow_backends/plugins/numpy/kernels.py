"""The numpy plugin's kernels, for other plugins to start from. They are the reference ones."""

from graphflow_backends.reference.kernels import KERNELS

__all__ = ["KERNELS"]
