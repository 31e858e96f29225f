"""Command-line flags: absl's, parsed on first use, and as lenient as early TensorFlow's."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
