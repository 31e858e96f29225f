"""Second names for public things, each with its target. Both are paths from `tf`."""

ALIASES = {
    "__version__": "version.VERSION",
    "__git_version__": "version.GIT_VERSION",
    "VERSION": "version.VERSION",
    "GIT_VERSION": "version.GIT_VERSION",
    "compat.v1": "tf",
    # The spellings of TensorFlow 0.x.
    "mul": "multiply",
    "neg": "negative",
    "pack": "stack",
    "sub": "subtract",
    "unpack": "unstack",
}
