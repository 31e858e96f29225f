"""Conversions between text and bytes, and `v1`, which is graphflow itself."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
