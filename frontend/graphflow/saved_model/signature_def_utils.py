"""SignatureDefs: the names by which a SavedModel is fed and run."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
