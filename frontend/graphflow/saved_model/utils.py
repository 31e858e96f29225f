"""Tensors as the TensorInfo messages of a signature, and back."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
