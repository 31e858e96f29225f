"""tf.contrib.opt: SciPy's minimizers, and variants of Adam and momentum."""
