"""Initializers: functions from a shape and a dtype to a variable's first value."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
