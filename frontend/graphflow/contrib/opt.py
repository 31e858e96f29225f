"""SciPy's minimizers, and variants of Adam and momentum."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
