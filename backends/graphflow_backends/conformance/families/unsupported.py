"""The op that stands for one that could not be imported. A run can only be fed past it."""

from __future__ import annotations

import numpy as np

from graphflow_backends.conformance.runner import Case, Trial
from graphflow_backends.conformance.samples import PROGRAMS
from graphflow_format.ir.dtypes import float32
from graphflow_format.ir.program import Node, Program
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.unsupported import UNSUPPORTED


def _fed_past() -> Trial:
    attrs = {"original": "Unheard", "reason": "", "Tout": (float32,), "shapes": (None,)}
    types = SCHEMAS[UNSUPPORTED].infer([], attrs)
    nodes = [Node(UNSUPPORTED, "x", (), attrs, types), Node("Neg", "y", ((0, 0),), {}, types)]
    x = np.array([1, -2], np.float32)
    return Trial(Program(nodes, ((0, 0),), ((1, 0),)), [x], [-x])


PROGRAMS.append(Case("diagnostics", f"{UNSUPPORTED}/fed_past", _fed_past))
