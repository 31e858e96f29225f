"""Sizes of a model's variables and tensors."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
