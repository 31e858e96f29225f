"""A session's variables and resources, and the waits and locks that guard them."""
