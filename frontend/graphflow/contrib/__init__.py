"""The parts of TensorFlow 1's `tf.contrib` that graphflow has."""

from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
