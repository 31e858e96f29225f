"""Streaming metrics. Each gives a value, and an op that adds a batch to its totals."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
