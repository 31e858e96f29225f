"""The element types of tensors, and casts."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
