"""Data-parallel training under torchrun, with Horovod's names."""

from graphflow import namespaces

# Under `graphtool exec` this is both `horovod` and `horovod.tensorflow`.
LAZY = {"tensorflow": "parallel"}

__getattr__, __dir__ = namespaces.lazy(__name__, __name__)
