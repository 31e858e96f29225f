"""Operations on images of shape [height, width, channels], with or without batch axes."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
