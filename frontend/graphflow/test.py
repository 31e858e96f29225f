"""Unit tests of graphs, gradient checks, and queries about devices."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
