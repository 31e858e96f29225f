"""The plugin that runs each segment as one XLA executable."""
