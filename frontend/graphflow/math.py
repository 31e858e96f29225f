"""Elementwise arithmetic, reductions, scans and special functions."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
