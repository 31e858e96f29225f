"""Running a program's `main`, with its flags parsed."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
