"""tf.contrib.staging"""

from __future__ import annotations

from typing import Any

from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.ops.queues import FIFOQueue


class StagingArea:
    """A queue, with no limit if `capacity` is 0."""

    def __init__(
        self,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        capacity: int = 0,
        memory_limit: int = 0,
    ) -> None:
        if memory_limit:
            raise NotImplementedError("A staging area has no memory_limit; give it a capacity")
        self._queue = queue = FIFOQueue(capacity or -1, dtypes, shapes, names, shared_name)
        self.name, self.capacity = queue.name, capacity
        self.dtypes, self.shapes, self.names = queue.dtypes, queue.shapes, queue.names

    def put(self, values: Any, name: str | None = None) -> Operation:
        return self._queue.enqueue(values, name)

    def get(self, name: str | None = None) -> Any:
        element = self._queue.dequeue(name)
        return [element] if isinstance(element, Tensor) else element

    def size(self, name: str | None = None) -> Tensor:
        return self._queue.size(name)
