"""Elementwise operations on the bits of integers."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
