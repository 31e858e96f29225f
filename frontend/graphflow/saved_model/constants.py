"""The names of a SavedModel's files and collections."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
