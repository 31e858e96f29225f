"""The samples of each family of ops. Importing a family declares them."""

from graphflow_backends.conformance.families import (
    elementwise,
    indexing,
    layout,
    neural,
    programs,
    random,
    reductions,
    state,
    windows,
)

__all__ = [
    "elementwise",
    "indexing",
    "layout",
    "neural",
    "programs",
    "random",
    "reductions",
    "state",
    "windows",
]
