"""tf.contrib.learn: its helpers for text and data sets, without the estimators."""

from graphflow._src.namespaces.stubs import attach

attach(__name__)
