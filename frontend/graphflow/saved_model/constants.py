"""The names of a SavedModel's files and collections."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
