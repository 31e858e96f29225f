"""tf.bitwise"""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
