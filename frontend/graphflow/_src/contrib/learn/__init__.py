"""tf.contrib.learn: its helpers for text and data sets, without the estimators."""
