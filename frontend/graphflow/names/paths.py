"""TensorFlow's inner modules, which many programs import, as views of the public API."""

# Each module, and the namespaces in which it looks for a name, in order.
VIEWS = {
    "python.framework.ops": "tf",
}

# The names in those modules that are spelled differently in public.
MEMBERS: dict[str, str] = {}
