"""Ops whose shapes depend on values, and others that search or reinterpret them."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.table import HostKernel, binder, result_types
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node


@binder("Where")
def _where(node: Node, context: Context) -> HostKernel:
    return lambda x: [np.ascontiguousarray(np.argwhere(x), np.int64)]


@binder("Unique")
def _unique(node: Node, context: Context) -> HostKernel:
    def unique(x: Array) -> list[Array]:
        _, positions = result_types(node, x)
        _, first, inverse = np.unique(x, return_index=True, return_inverse=True, equal_nan=False)
        by_appearance = np.argsort(first)
        renumbered = np.argsort(by_appearance).astype(positions.dtype.numpy)
        return [x[first[by_appearance]], renumbered[inverse]]

    return unique


@binder("SearchSorted")
def _search_sorted(node: Node, context: Context) -> HostKernel:
    def search(rows: Array, values: Array) -> list[Array]:
        positions = np.empty(values.shape, result_types(node, rows, values)[0].dtype.numpy)
        for at in np.ndindex(rows.shape[:-1]):
            positions[at] = rows[at].searchsorted(values[at], node.attrs["side"])
        return [positions]

    return search


@binder("Bitcast")
def _bitcast(node: Node, context: Context) -> HostKernel:
    def reinterpret(x: Array) -> list[Array]:
        result: Any = result_types(node, x)[0]
        return [x.flatten().view(result.dtype.numpy).reshape(result.shape)]

    return reinterpret
