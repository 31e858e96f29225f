"""The methods that update a variable."""

from __future__ import annotations

from typing import overload

from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import state


def _result(new_value: Tensor, read_value: bool) -> Tensor | Operation:
    return new_value if read_value else new_value.op


class Assignable(Operand):
    """Each method adds an op. The variable changes when that op runs."""

    @overload
    def assign(
        self, value: TensorLike, use_locking: bool = False, name: str | None = None
    ) -> Tensor: ...
    @overload
    def assign(
        self,
        value: TensorLike,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Tensor | Operation: ...
    def assign(
        self,
        value: TensorLike,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Tensor | Operation:
        """Set the variable. Gives the new value, or without `read_value` the op."""
        return _result(state.assign(self, value, name=name), read_value)

    @overload
    def assign_add(
        self, delta: TensorLike, use_locking: bool = False, name: str | None = None
    ) -> Tensor: ...
    @overload
    def assign_add(
        self,
        delta: TensorLike,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Tensor | Operation: ...
    def assign_add(
        self,
        delta: TensorLike,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Tensor | Operation:
        """Add `delta`. Gives the new value, or without `read_value` the op."""
        return _result(state.assign_add(self, delta, name=name), read_value)

    @overload
    def assign_sub(
        self, delta: TensorLike, use_locking: bool = False, name: str | None = None
    ) -> Tensor: ...
    @overload
    def assign_sub(
        self,
        delta: TensorLike,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Tensor | Operation: ...
    def assign_sub(
        self,
        delta: TensorLike,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Tensor | Operation:
        """Subtract `delta`. Gives the new value, or without `read_value` the op."""
        return _result(state.assign_sub(self, delta, name=name), read_value)

    def scatter_update(
        self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Tensor:
        """Replace the rows that `sparse_delta` has with its values."""
        return state.scatter_update(self, sparse_delta.indices, sparse_delta.values, name=name)

    def scatter_add(
        self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Tensor:
        """Add each row of `sparse_delta` at its index."""
        return state.scatter_add(self, sparse_delta.indices, sparse_delta.values, name=name)

    def scatter_sub(
        self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Tensor:
        """Subtract each row of `sparse_delta` at its index."""
        return state.scatter_sub(self, sparse_delta.indices, sparse_delta.values, name=name)

    def scatter_mul(
        self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Tensor:
        """Multiply by each row of `sparse_delta` at its index."""
        return state.scatter_mul(self, sparse_delta.indices, sparse_delta.values, name=name)

    def scatter_div(
        self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Tensor:
        """Divide by each row of `sparse_delta` at its index."""
        return state.scatter_div(self, sparse_delta.indices, sparse_delta.values, name=name)

    def scatter_min(
        self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Tensor:
        """Lower the rows that `sparse_delta` has to at most its values."""
        return state.scatter_min(self, sparse_delta.indices, sparse_delta.values, name=name)

    def scatter_max(
        self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Tensor:
        """Raise the rows that `sparse_delta` has to at least its values."""
        return state.scatter_max(self, sparse_delta.indices, sparse_delta.values, name=name)

    def scatter_nd_update(
        self, indices: TensorLike, updates: TensorLike, name: str | None = None
    ) -> Tensor:
        """Replace the parts that the rows of `indices` point at."""
        return state.scatter_nd_update(self, indices, updates, name=name)

    def scatter_nd_add(
        self, indices: TensorLike, updates: TensorLike, name: str | None = None
    ) -> Tensor:
        """Add to the parts that the rows of `indices` point at."""
        return state.scatter_nd_add(self, indices, updates, name=name)

    def scatter_nd_sub(
        self, indices: TensorLike, updates: TensorLike, name: str | None = None
    ) -> Tensor:
        """Subtract from the parts that the rows of `indices` point at."""
        return state.scatter_nd_sub(self, indices, updates, name=name)

    def count_up_to(self, limit: int) -> Tensor:
        """The value, which then grows by one. At `limit`, a run raises OutOfRangeError."""
        return state.count_up_to(self, limit)
