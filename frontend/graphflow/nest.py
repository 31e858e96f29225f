"""Flattening, rebuilding and mapping over nested lists, tuples and dicts."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
