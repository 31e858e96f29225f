"""Unrolled models over lists that have a tensor for each step."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
