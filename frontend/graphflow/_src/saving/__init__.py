"""A graph and its variables as a `.gf` or `.meta` file."""
