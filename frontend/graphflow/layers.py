"""Layers as classes, and as functions that make one and call it."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
