"""The methods of Tensor, Operation and Graph that higher layers supply.

`x + y` needs the op functions, and `as_graph_def` the writer of TensorFlow's files, which are both
built on the core. So, like entry points, they are named here and loaded on first use.
"""

from __future__ import annotations

import functools
import pkgutil
from typing import Any

_SUPPLIERS = {
    "operators": "ops.operators:OPERATORS",
    "as_graph_def": "interop.tensorflow.writing.graphs:as_graph_def",
    "as_meta_graph": "interop.tensorflow.writing.meta_graphs:to_meta_graph",
    "as_node_def": "interop.tensorflow.writing.graphs:as_node_def",
    "create_op": "interop.tensorflow.importing.single:create_op",
    "read_attr": "interop.tensorflow.importing.specs:read_attr",
    "picture": "picture:for_notebook",
}


@functools.cache
def supplied(name: str) -> Any:
    return pkgutil.resolve_name(f"graphflow._src.{_SUPPLIERS[name]}")
