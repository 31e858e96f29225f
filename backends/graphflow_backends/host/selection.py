"""Ops whose shapes depend on values."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from graphflow_backends.host.table import HostKernel, binder, result_types
from graphflow_format.dtypes import Array
from graphflow_format.program import Node

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime


@binder("Where")
def _where(node: Node, runtime: Runtime) -> HostKernel:
    return lambda x: [np.ascontiguousarray(np.argwhere(x), np.int64)]


@binder("Unique")
def _unique(node: Node, runtime: Runtime) -> HostKernel:
    def unique(x: Array) -> list[Array]:
        _, positions = result_types(node, x)
        _, first, inverse = np.unique(x, return_index=True, return_inverse=True, equal_nan=False)
        by_appearance = np.argsort(first)
        renumbered = np.argsort(by_appearance).astype(positions.dtype.numpy)
        return [x[first[by_appearance]], renumbered[inverse]]

    return unique
