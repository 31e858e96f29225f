"""tf.lookup: tables from keys to values, which `tf.tables_initializer` fills."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
