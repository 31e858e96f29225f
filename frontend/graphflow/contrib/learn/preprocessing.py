"""Turning documents into rows of word ids."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
