"""tf.contrib.slim: contrib's layers, scopes, variables, losses and metrics under one name."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
