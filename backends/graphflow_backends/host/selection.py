"""Ops whose shapes depend on values, and others that search or reinterpret them."""

from __future__ import annotations

from typing import Literal

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.table import (
    HostKernel,
    binder,
    checked_kernel,
    kernel,
    known_type,
)
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.program import Node


@binder("Where")
def _where(node: Node, context: Context) -> HostKernel:
    return lambda x: [np.ascontiguousarray(np.argwhere(x), np.int64)]


@checked_kernel("Unique")
def _unique(x: Array, out_idx: DType) -> list[Array]:
    _, first, inverse = np.unique(x, return_index=True, return_inverse=True, equal_nan=False)
    by_appearance = np.argsort(first)
    renumbered = np.argsort(by_appearance).astype(out_idx.numpy)
    return [x[first[by_appearance]], renumbered[inverse]]


@checked_kernel("SearchSorted")
def _search_sorted(
    rows: Array, values: Array, side: Literal["left", "right"], out_type: DType
) -> list[Array]:
    positions = np.empty(values.shape, out_type.numpy)
    for at in np.ndindex(rows.shape[:-1]):
        positions[at] = rows[at].searchsorted(values[at], side)
    return [positions]


@kernel("Bitcast")
def _bitcast(node: Node, context: Context, x: Array) -> list[Array]:
    result = known_type(node, x)
    return [x.flatten().view(result.dtype.numpy).reshape(result.shape)]
