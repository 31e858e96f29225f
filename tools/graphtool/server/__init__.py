"""The server behind `graphtool serve`, which speaks TensorFlow Serving's REST protocol."""
