"""Helpers for text and data sets. Its estimators are left out."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
