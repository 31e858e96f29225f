"""Fetching a data set's file once."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
