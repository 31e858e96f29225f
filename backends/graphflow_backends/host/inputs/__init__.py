"""What the host ops for input work with: queues, readers, record formats and datasets."""
