"""tf.train.queue_runner: threads that keep queues full."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
