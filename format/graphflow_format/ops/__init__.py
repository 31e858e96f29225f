"""The graph ops, by family. Importing a family adds its schemas to SCHEMAS."""

from graphflow_format.ops import (
    control,
    elementwise,
    indexing,
    layout,
    linear,
    neural,
    random,
    reductions,
    slicing,
    sources,
    state,
    training,
    windows,
)
from graphflow_format.ops.schema import SCHEMAS, Effect, Kind, Role, Schema

# Raised when a released op is given another meaning or an op is added.
OPSET_VERSION = 1

__all__ = [
    "OPSET_VERSION",
    "SCHEMAS",
    "Effect",
    "Kind",
    "Role",
    "Schema",
    "control",
    "elementwise",
    "indexing",
    "layout",
    "linear",
    "neural",
    "random",
    "reductions",
    "slicing",
    "sources",
    "state",
    "training",
    "windows",
]
