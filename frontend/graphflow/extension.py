"""Adding an op from another package. docs/plugins.md has an example."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
