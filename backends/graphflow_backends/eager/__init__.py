"""A base for plugins whose kernels run one at a time on mutable arrays, like numpy and torch."""

from graphflow_backends.eager.base import EagerPlugin, Writer

__all__ = ["EagerPlugin", "Writer"]
