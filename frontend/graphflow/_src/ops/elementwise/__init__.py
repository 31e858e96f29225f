"""Arithmetic, comparisons and casts, element by element."""

from graphflow._src.ops.elementwise.binary import *  # noqa: F403
from graphflow._src.ops.elementwise.casts import *  # noqa: F403
from graphflow._src.ops.elementwise.unary import *  # noqa: F403
