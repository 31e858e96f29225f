"""tf.contrib.opt: SciPy's minimizers, and variants of Adam and momentum."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
