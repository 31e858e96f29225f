"""Queues: state that one run fills and another empties, often in another thread."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

from graphflow._src.core.build import apply, convert_to_tensor, make_op
from graphflow._src.core.scopes import init_scope, name_scope
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import Dimension, TensorShape, as_shape
from graphflow._src.core.typing import DTypeLike, ShapeLike, TensorLike
from graphflow._src.ops.indexing import gather
from graphflow._src.ops.random import seed_attrs
from graphflow_format.ir import shapes as shape_rules
from graphflow_format.ir.dtypes import DType, as_dtype
from graphflow_format.ir.shapes import Shape

# Each is one value, or one for each component of a queue's elements.
DTypes: TypeAlias = DTypeLike | Sequence[DTypeLike]
Shapes: TypeAlias = ShapeLike | Sequence[ShapeLike]
Names: TypeAlias = str | Sequence[str]
Element: TypeAlias = TensorLike | Mapping[str, TensorLike]


def declare(op_type: str, shared_name: str | None, name: str | None, **attrs: object) -> Tensor:
    """The handle of a session's resource, which has its op's name unless it is to be shared."""
    with init_scope(), name_scope(name, op_type) as scope:
        return apply(op_type, shared_name=shared_name or scope[:-1], name=scope, **attrs)


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _shape_list(shapes: Any) -> list[Shape]:
    """One shape, or several, as a list of shapes."""
    single = isinstance(shapes, TensorShape) or all(
        size is None or isinstance(size, Dimension) or hasattr(size, "__index__") for size in shapes
    )
    return [as_shape(shape) for shape in ([shapes] if single else shapes)]


class QueueBase:
    """What all queues share. An element is a tensor, a list of them, or with `names` a dict."""

    def __init__(
        self,
        dtypes: Sequence[DType],
        shapes: Sequence[ShapeLike] | None,
        names: Names | None,
        queue_ref: Tensor,
    ) -> None:
        self.dtypes = list(dtypes)
        self._shapes = [None] * len(dtypes) if shapes is None else [*map(as_shape, shapes)]
        self.names = None if names is None else _listed(names)
        if {len(self._shapes), len(self.names or dtypes)} != {len(dtypes)}:
            raise ValueError("A queue's shapes and names must have the same length as its dtypes")
        self.queue_ref = queue_ref
        self.name = queue_ref.op.name
        self.shared_name = queue_ref.op.node.attrs.get("shared_name")

    def _declare(
        self,
        op_type: str,
        dtypes: DTypes,
        shapes: Shapes,
        names: Names | None,
        shared_name: str | None,
        name: str | None,
        **attrs: int,
    ) -> None:
        types = [as_dtype(dtype) for dtype in _listed(dtypes)]
        sizes = [None] * len(types) if shapes is None else _shape_list(shapes)
        if len(sizes) != len(types):
            raise ValueError(f"A queue with {len(types)} dtypes cannot have {len(sizes)} shapes")
        if op_type == "PaddingFIFOQueueV2":
            if None in sizes:
                raise ValueError("A PaddingFIFOQueue needs the rank of each component")
        elif shapes is not None and not all(map(shape_rules.is_known, sizes)):
            raise ValueError(f"All shapes must be fully defined, but are {shapes}")
        handle = declare(op_type, shared_name, name, component_types=types, shapes=sizes, **attrs)
        QueueBase.__init__(self, types, sizes, names, handle)

    @property
    def shapes(self) -> list[TensorShape]:
        return [TensorShape(shape) for shape in self._shapes]

    @staticmethod
    def from_list(index: TensorLike, queues: Sequence[QueueBase]) -> QueueBase:
        """The queue that `index` picks in each run."""
        if not queues or not all(isinstance(queue, QueueBase) for queue in queues):
            raise TypeError("A list of queues expected")
        first, shapes = queues[0], queues[0]._shapes
        for queue in queues:
            if (queue.dtypes, queue.names) != (first.dtypes, first.names):
                raise TypeError("The queues must have the same dtypes and names")
            shapes = list(map(shape_rules.either, shapes, queue._shapes))
        handle = gather([queue.queue_ref for queue in queues], index)
        return QueueBase(first.dtypes, shapes, first.names, handle)

    def _scope(self, name: str | None, action: str) -> AbstractContextManager[str]:
        return name_scope(name, f"{self.name.rpartition('/')[2]}_{action}", [self.queue_ref])

    def _components(self, values: Any) -> list[Tensor]:
        if isinstance(values, Mapping) != bool(self.names):
            raise ValueError("A queue takes a dict if, and only if, it has names")
        if self.names:
            if sorted(values) != sorted(self.names):
                raise ValueError(f"The queue's names are {self.names}, not {list(values)}")
            values = [values[name] for name in self.names]
        values = _listed(values)
        if len(values) != len(self.dtypes):
            raise ValueError(
                f"The queue's elements have {len(self.dtypes)} components, but the list given has"
                f" {len(values)}. Wrap the values of one component in a list of their own."
            )
        pairs = enumerate(zip(values, self.dtypes, strict=True))
        return [convert_to_tensor(x, dtype, f"component_{i}") for i, (x, dtype) in pairs]

    def enqueue(self, vals: Element, name: str | None = None) -> Operation:
        """An op that adds one element, and waits while the queue is full."""
        with self._scope(name, "enqueue") as scope:
            components = self._components(vals)
            for x, shape in zip(components, self._shapes, strict=True):
                shape_rules.merge(x.type.shape, shape)
            return make_op("QueueEnqueueV2", self.queue_ref, components, name=scope)

    def enqueue_many(self, vals: Element, name: str | None = None) -> Operation:
        """An op that adds an element for each row of `vals`."""
        with self._scope(name, "EnqueueMany") as scope:
            components, count = self._components(vals), None
            for x, shape in zip(components, self._shapes, strict=True):
                shape_rules.require_rank(x.type.shape, 1)
                whole = shape_rules.merge(x.type.shape, shape_rules.join((count,), shape))
                count = shape_rules.merge_dims(count, whole[0] if whole else None)
            return make_op("QueueEnqueueManyV2", self.queue_ref, components, name=scope)

    def _dequeue(self, action: str, name: str | None, *count: TensorLike) -> Any:
        with self._scope(name, action) as scope:
            op = make_op(
                f"Queue{action}V2",
                self.queue_ref,
                *count,
                component_types=self.dtypes,
                shapes=self._shapes,
                name=scope,
            )
        if self.names:
            return dict(zip(self.names, op.outputs, strict=True))
        return op.outputs[0] if len(op.outputs) == 1 else list(op.outputs)

    def dequeue(self, name: str | None = None) -> Any:
        """One element. A run waits for it, or raises OutOfRangeError if none can come."""
        return self._dequeue("Dequeue", name)

    def dequeue_many(self, n: TensorLike, name: str | None = None) -> Any:
        """`n` elements, stacked along a new first axis."""
        return self._dequeue("DequeueMany", name, n)

    def dequeue_up_to(self, n: TensorLike, name: str | None = None) -> Any:
        """As `dequeue_many`, but a closed queue gives what it has left."""
        return self._dequeue("DequeueUpTo", name, n)

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> Operation:
        """An op after which no element can be added. Those in the queue can still be taken."""
        with self._scope(name, "Close") as scope:
            return make_op(
                "QueueCloseV2",
                self.queue_ref,
                cancel_pending_enqueues=cancel_pending_enqueues,
                name=scope,
            )

    def is_closed(self, name: str | None = None) -> Tensor:
        with self._scope(name, "Is_Closed") as scope:
            return apply("QueueIsClosedV2", self.queue_ref, name=scope)

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements in the queue."""
        with self._scope(name, "Size") as scope:
            return apply("QueueSizeV2", self.queue_ref, name=scope)


class FIFOQueue(QueueBase):
    """A queue that gives its elements in the order in which they were added."""

    def __init__(
        self,
        capacity: int,
        dtypes: DTypes,
        shapes: Shapes | None = None,
        names: Names | None = None,
        shared_name: str | None = None,
        name: str | None = "fifo_queue",
    ) -> None:
        self._declare("FIFOQueueV2", dtypes, shapes, names, shared_name, name, capacity=capacity)


class PaddingFIFOQueue(QueueBase):
    """A FIFOQueue whose batches are padded with zeros along the sizes that are unknown."""

    def __init__(
        self,
        capacity: int,
        dtypes: DTypes,
        shapes: Shapes,
        names: Names | None = None,
        shared_name: str | None = None,
        name: str | None = "padding_fifo_queue",
    ) -> None:
        self._declare(
            "PaddingFIFOQueueV2", dtypes, shapes, names, shared_name, name, capacity=capacity
        )


class RandomShuffleQueue(QueueBase):
    """A queue that gives its elements in random order.

    Until it is closed, it keeps `min_after_dequeue` elements back to mix with later ones.
    """

    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: DTypes,
        shapes: Shapes | None = None,
        names: Names | None = None,
        seed: int | None = None,
        shared_name: str | None = None,
        name: str | None = "random_shuffle_queue",
    ) -> None:
        attrs = dict(seed_attrs(seed))
        if seed is None and shared_name is not None and any(attrs.values()):
            import hashlib

            # Each op that declares a shared queue must give it the same seeds.
            digest = hashlib.md5(f"{attrs['seed']}{shared_name}".encode(), usedforsecurity=False)
            attrs["seed2"] = int.from_bytes(digest.digest()[:4]) & 0x7FFFFFFF
        attrs.update(capacity=capacity, min_after_dequeue=min_after_dequeue)
        self._declare("RandomShuffleQueueV2", dtypes, shapes, names, shared_name, name, **attrs)
