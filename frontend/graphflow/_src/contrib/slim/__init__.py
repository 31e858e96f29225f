"""tf.contrib.slim: contrib's layers, scopes, variables, losses and metrics under one name."""
