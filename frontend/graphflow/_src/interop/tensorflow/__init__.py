"""Reading and writing TensorFlow's graphs and SavedModels."""
