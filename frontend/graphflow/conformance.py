"""The whole conformance suite: cases for every op and gradient rule, and random graphs."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
