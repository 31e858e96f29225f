"""tf.contrib.staging: passing tensors from one run to a later one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import DTypeLike, ShapeLike, TensorLike
from graphflow._src.ops.queues import FIFOQueue


class StagingArea:
    """A first-in, first-out queue of tensors, with no limit if `capacity` is 0."""

    def __init__(
        self,
        dtypes: DTypeLike | Sequence[DTypeLike],
        shapes: Sequence[ShapeLike] | None = None,
        names: Sequence[str] | None = None,
        shared_name: str | None = None,
        capacity: int = 0,
        memory_limit: int = 0,
    ) -> None:
        if memory_limit:
            raise NotImplementedError("A staging area has no memory_limit; give it a capacity")
        self._queue = queue = FIFOQueue(capacity or -1, dtypes, shapes, names, shared_name)
        self.name, self.capacity = queue.name, capacity
        self.dtypes, self.shapes, self.names = queue.dtypes, queue.shapes, queue.names

    def put(
        self, values: TensorLike | Mapping[str, TensorLike], name: str | None = None
    ) -> Operation:
        """An op that adds one element, and waits while the area is full."""
        return self._queue.enqueue(values, name)

    def get(self, name: str | None = None) -> Any:
        """Remove the oldest element, waiting for one. It is a list, or with `names` a dict."""
        element = self._queue.dequeue(name)
        return [element] if isinstance(element, Tensor) else element

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements that the area holds."""
        return self._queue.size(name)
