"""Sizes of a model's variables and tensors."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
