"""What a graph is made of: dtypes, shapes, programs, terms and primitives."""
