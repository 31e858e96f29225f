"""tf.graph_util: functions from one GraphDef to another."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
