"""What is done with a whole model: running it in batches, training it, comparing plugins."""
