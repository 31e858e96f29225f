"""What is known of TensorFlow's own ops."""
