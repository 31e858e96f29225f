"""Adding an op from another package. docs/plugins.md has an example."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
