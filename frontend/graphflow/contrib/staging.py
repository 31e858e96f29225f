"""A queue that holds tensors from one step to the next."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
