"""Argument scopes, and finding and restoring variables."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
