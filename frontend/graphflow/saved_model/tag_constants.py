"""The tags by which a graph is chosen from a SavedModel."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
