"""How a public name is found. This imports nothing else of graphflow."""
