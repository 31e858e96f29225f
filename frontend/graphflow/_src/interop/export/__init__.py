"""What the exports to torch, jax and ONNX share."""
