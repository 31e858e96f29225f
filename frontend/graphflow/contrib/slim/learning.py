"""A training step with its updates and clipping, and a loop that runs it."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
