"""The conformance suite for plugins: cases for every op and gradient rule, and random graphs."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
