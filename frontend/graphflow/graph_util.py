"""Functions from one GraphDef to another."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
