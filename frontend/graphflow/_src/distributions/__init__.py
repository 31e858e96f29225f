"""tf.distributions"""
