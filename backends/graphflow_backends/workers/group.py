"""What a group of workers can do together, as a group of one does it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphflow_format.ir.dtypes import Array


class Group:
    """All workers make the same calls in the same order. `label` lets them check that they do.

    Each call leaves its arguments as they are, and gives fresh arrays.
    """

    rank = local_rank = 0
    size = local_size = 1

    def allreduce(self, label: str, arrays: Sequence[Array], reduction: str) -> list[Array]:
        """The arrays have one dtype. An average of integers is rounded down."""
        return [x.copy() for x in arrays]

    def allgather(self, label: str, rows: Array) -> Array:
        """The rows of all workers in the order of their ranks. Their counts may differ."""
        return rows.copy()

    def broadcast(self, label: str, array: Array, root: int) -> Array:
        return array.copy()

    def any(self, label: str, flag: bool) -> bool:
        """Whether the flag of any worker is set."""
        return bool(self.allgather(label, np.array([flag])).any())

    def close(self) -> None:
        pass
