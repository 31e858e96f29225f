"""Initializers: functions from a shape and a dtype to a variable's first value."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
