"""Weighted losses that are reduced to a number and kept in a collection."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
