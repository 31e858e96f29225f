"""Data-parallel training under torchrun, with Horovod's names."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
