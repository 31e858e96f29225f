"""The implementation. Its folders are layers, and no name in it is public by this path."""
