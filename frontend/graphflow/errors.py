"""The exceptions that a run raises, and their codes."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
