"""`graphtool exec`. It imports little, because each import delays the program it starts."""
