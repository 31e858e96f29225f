"""Logging, through the standard logger named "tensorflow"."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
