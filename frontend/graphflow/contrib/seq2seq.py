"""Decoders, attention, beam search and the loss of sequences."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
