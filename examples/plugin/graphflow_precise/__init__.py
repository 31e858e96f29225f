"""An example of a graphflow plugin, and of an op defined outside graphflow."""
