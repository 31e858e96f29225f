"""Variables that are split along one axis, and the partitioners that say into how many parts."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays, state
from graphflow_format.ir.dtypes import DType, string

if TYPE_CHECKING:
    from graphflow._src.variables.variable import Variable

T = TypeVar("T")

# `partitioner(shape=, dtype=)` gives the number of parts along each axis.
Partitioner = Callable[..., Sequence[int]]


class SaveSliceInfo(NamedTuple):
    """Which block of a checkpoint's tensor a variable holds."""

    full_name: str
    full_shape: Sequence[int]
    var_offset: Sequence[int]
    var_shape: Sequence[int]

    @property
    def spec(self) -> str:
        """The whole shape, and each axis's start and length, such as "10 4 5,5:0,4"."""
        extents = (f"{at},{n}" for at, n in zip(self.var_offset, self.var_shape, strict=True))
        return " ".join([*map(str, self.full_shape), ":".join(extents)])


def window_of(spec: str) -> tuple[slice, ...]:
    """The block that a `spec` describes. In TensorFlow's files, "-" is a whole axis."""
    extents = [x.partition(",") for x in spec.rpartition(" ")[2].split(":") if x]
    return tuple(slice(int(a), int(a) + int(n)) if n else slice(None) for a, _, n in extents)


def blocks_of(
    name: str, shape: TensorShape, dtype: DType, partitioner: Partitioner
) -> list[SaveSliceInfo]:
    """If the axis does not divide evenly, the first blocks are longer by one."""
    if not shape.is_fully_defined():
        raise ValueError(f"The shape of partitioned variable {name} must be known, not {shape}")
    sizes, counts = [int(size) for size in shape], list(partitioner(shape=shape, dtype=dtype))
    if len(counts) != len(sizes) or min(counts) < 1 or sum(n > 1 for n in counts) > 1:
        raise ValueError(f"Cannot split {name}, of shape {shape}, into {counts} parts on one axis")
    count = max(counts)
    axis = counts.index(count)
    length, longer = divmod(sizes[axis], count)
    blocks = []
    for index in range(count):
        offset, own = [0] * len(sizes), list(sizes)
        offset[axis], own[axis] = index * length + min(index, longer), length + (index < longer)
        blocks.append(SaveSliceInfo(name, sizes, offset, own))
    return blocks


class PartitionedVariable(Operand):
    """Iterates over its parts. As an op's input it is their concatenation."""

    def __init__(self, shards: Sequence[Variable], blocks: Sequence[SaveSliceInfo]) -> None:
        self.shards, self._blocks = list(shards), blocks
        self.name, self.graph = blocks[0].full_name, shards[0].graph
        self.trainable = shards[0].trainable
        self._axis = next((axis for axis, at in enumerate(blocks[-1].var_offset) if at), 0)

    @property
    def dtype(self) -> DType:
        return self.shards[0].dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self._blocks[0].full_shape)

    def as_tensor(self) -> Tensor:
        if len(self.shards) == 1:
            return self.shards[0].as_tensor()
        with self.graph.as_default(), name_scope(f"{self.name}/ConcatPartitions/"):
            return arrays.concat(self.shards, self._axis)

    def require_split_by(self, partitioner: Partitioner) -> None:
        wanted = blocks_of(self.name, self.shape, self.dtype, partitioner)
        if wanted != list(self._blocks):
            raise ValueError(
                f"Trying to reuse {self!r}, but the partitioner makes {len(wanted)} parts, the"
                f" first of shape {wanted[0].var_shape}"
            )

    def __iter__(self) -> Iterator[Any]:
        return iter(self.shards)

    def __len__(self) -> int:
        return len(self.shards)

    def __repr__(self) -> str:
        return f"<PartitionedVariable '{self.name}' shape={self.shape} in {len(self)} parts>"

    def _get_variable_list(self) -> list[Variable]:
        return self.shards

    def _each(
        self, update: Callable[..., Tensor], value: TensorLike, name: str | None
    ) -> list[Tensor]:
        whole = convert_to_tensor(value, self.dtype)
        pairs = zip(self.shards, self._blocks, strict=True)
        return [update(x, whole[window_of(block.spec)], name=name) for x, block in pairs]

    def assign(
        self, value: TensorLike, use_locking: bool = False, name: str | None = None
    ) -> list[Tensor]:
        """A list of each part's new value."""
        return self._each(state.assign, value, name)

    def assign_add(
        self, value: TensorLike, use_locking: bool = False, name: str | None = None
    ) -> list[Tensor]:
        return self._each(state.assign_add, value, name)

    def assign_sub(
        self, value: TensorLike, use_locking: bool = False, name: str | None = None
    ) -> list[Tensor]:
        return self._each(state.assign_sub, value, name)


def parts_of(variable: T | PartitionedVariable) -> list[T] | list[Variable]:
    """The parts of a partitioned variable, and any other alone."""
    return list(variable.shards) if isinstance(variable, PartitionedVariable) else [variable]


def _along(axis: int, string_bytes: int, count: Callable[[int, int], int]) -> Partitioner:
    """`count(length, bytes)` takes the length of the axis and the size of the whole variable."""

    def partitioner(shape: TensorShape, dtype: DType) -> list[int]:
        sizes = [int(size) for size in TensorShape(shape)]
        if axis >= len(sizes):
            raise ValueError(f"Cannot partition a variable of shape {sizes} along axis {axis}")
        total = math.prod(sizes) * (string_bytes if dtype is string else dtype.size)
        counts = [1] * len(sizes)
        counts[axis] = max(1, min(sizes[axis], count(sizes[axis], total)))
        return counts

    return partitioner


def fixed_size_partitioner(num_shards: int, axis: int = 0) -> Partitioner:
    """A partitioner that makes `num_shards` parts along `axis`."""
    return _along(axis, 0, lambda length, total: num_shards)


def min_max_variable_partitioner(
    max_partitions: int = 1,
    axis: int = 0,
    min_slice_size: int = 262144,
    bytes_per_string_element: int = 16,
) -> Partitioner:
    """A partitioner that makes a part for each `min_slice_size` bytes, up to `max_partitions`."""
    return _along(
        axis,
        bytes_per_string_element,
        lambda length, total: min(max_partitions, math.ceil(total / min_slice_size)),
    )


def variable_axis_size_partitioner(
    max_shard_bytes: int,
    axis: int = 0,
    bytes_per_string_element: int = 16,
    max_shards: int | None = None,
) -> Partitioner:
    """A partitioner that keeps each part within `max_shard_bytes`, as far as it can."""
    if min(max_shard_bytes, bytes_per_string_element, max_shards or 1) < 1:
        raise ValueError("max_shard_bytes, bytes_per_string_element and max_shards must be > 0")

    def count(length: int, total: int) -> int:
        each = max(1, int(max_shard_bytes * length // max(total, 1)))
        return min(max_shards or length, math.ceil(length / each))

    return _along(axis, bytes_per_string_element, count)
