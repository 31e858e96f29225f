"""The usual names of signatures, and of their inputs and outputs."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
