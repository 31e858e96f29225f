"""numpy's kernel for each primitive. They define its result, and fold constants."""
