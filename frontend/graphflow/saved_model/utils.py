"""Tensors as the TensorInfo messages of a signature, and back."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
