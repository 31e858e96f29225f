"""The graph ops. Each module is a family, and adds its schemas to SCHEMAS."""

from graphflow_format.ops.schema import SCHEMAS, Effect, Kind, Role, Schema
from graphflow_format.system.families import import_all

__all__ = ["OPSET_VERSION", "SCHEMAS", "Effect", "Kind", "Role", "Schema"]

# Raised in each release that adds an op, dtype or attribute. A released op keeps its meaning.
OPSET_VERSION = 2

import_all(__name__)
