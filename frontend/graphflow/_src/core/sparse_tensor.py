"""SparseTensor: three dense tensors that stand for one that is mostly zeros."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from graphflow._src.core import defaults
from graphflow._src.core.build import apply, convert_to_tensor, is_tensor
from graphflow._src.core.defaults import Runner
from graphflow._src.core.graph import Graph
from graphflow._src.core.nest import Composite
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import TensorShape, as_shape
from graphflow._src.core.typing import DTypeLike, FeedDict, ShapeLike, TensorLike
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, DType, int64

if TYPE_CHECKING:
    from typing_extensions import TypeIs


class SparseTensorValue(NamedTuple):
    """The indices, values and shape that a SparseTensor is fed or fetched as."""

    indices: Array
    values: Array
    dense_shape: Array


class SparseTensor(Composite):
    """Stands for zeros of `dense_shape`, with each of `values` at its row of `indices`."""

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> None:
        with name_scope(None, "SparseTensor", [indices, values, dense_shape]):
            self.indices = convert_to_tensor(indices, int64, "indices")
            self.values = convert_to_tensor(values, name="values")
            self.dense_shape = convert_to_tensor(dense_shape, int64, "dense_shape")
        count, rank = shapes.with_rank(self.indices.type.shape, 2)
        shapes.merge(self.values.type.shape, (count,))
        rank = shapes.merge_dims(rank, *shapes.with_rank(self.dense_shape.type.shape, 1))
        self._sizes = shapes.merge(self.dense_shape.type.value, shapes.unknown(rank))
        # The same tensor along with the entries that `sparse_retain` dropped, and which entries
        # were kept. Their number is the same in every run, so a step is planned once.
        self.masked: tuple[SparseTensor, Tensor] | None = None

    @classmethod
    def from_value(cls, sparse_tensor_value: object) -> SparseTensor:
        """A SparseTensor for one or for a SparseTensorValue."""
        value = sparse_tensor_value
        if not isinstance(value, (SparseTensor, SparseTensorValue)):
            raise TypeError(f"Input must be a SparseTensor, not {value!r}")
        return value if isinstance(value, SparseTensor) else cls(*value)

    @property
    def op(self) -> Operation:
        return self.values.op

    @property
    def graph(self) -> Graph:
        return self.indices.graph

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self._sizes)

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: ShapeLike) -> None:
        self._sizes = shapes.merge(self._sizes, as_shape(shape))

    def with_entries(self, indices: TensorLike, values: TensorLike) -> SparseTensor:
        """A tensor of the same shape, with other entries."""
        result = SparseTensor(indices, values, self.dense_shape)
        result.set_shape(self.shape)
        return result

    def with_values(self, new_values: TensorLike) -> SparseTensor:
        """A tensor with the same indices, and other values."""
        return self.with_entries(self.indices, new_values)

    def _combined(self, dense: TensorLike, combine: Callable[..., Tensor]) -> SparseTensor:
        """`dense` is broadcast to this tensor's shape, and used only where there are entries."""
        other = convert_to_tensor(dense, None if is_tensor(dense) else self.dtype)

        def at(indices: Tensor) -> Tensor:
            if other.type.rank == 0:
                return other
            return apply("GatherNd", apply("BroadcastTo", other, self.dense_shape), indices)

        result = self.with_values(combine(self.values, at(self.indices)))
        if self.masked:
            # The op ignores dropped entries. This keeps them from the gradient of `dense` too.
            whole, kept = self.masked
            factors = at(apply("SelectV2", kept[:, None], whole.indices, 0))
            factors = apply("SelectV2", kept, factors, 1)
            result.masked = whole.with_values(combine(whole.values, factors)), kept
        return result

    def __mul__(self, dense: TensorLike) -> SparseTensor:
        return self._combined(dense, lambda x, y: x * y)

    __rmul__ = __mul__
    __array_priority__ = 100  # makes numpy leave `array * sparse` to this

    def __truediv__(self, dense: TensorLike) -> SparseTensor:
        return self._combined(dense, lambda x, y: x / y)

    def components(self) -> tuple[Tensor, ...]:
        return self.indices, self.values, self.dense_shape

    def consumers(self) -> list[Operation]:
        """The ops that take any of its tensors."""
        return list(dict.fromkeys(op for x in self.components() for op in x.consumers()))

    def as_value(self, arrays: Sequence[Array]) -> SparseTensorValue:
        return SparseTensorValue(*arrays)

    def eval(
        self, feed_dict: FeedDict | None = None, session: Runner | None = None
    ) -> SparseTensorValue:
        """Compute this tensor in `session`, or else in the default one."""
        value: SparseTensorValue = defaults.session_for(self.values, session).run(self, feed_dict)
        return value

    def __repr__(self) -> str:
        return "SparseTensor(indices={}, values={}, dense_shape={})".format(*self.components())


def is_sparse(x: object) -> TypeIs[SparseTensor | SparseTensorValue]:
    """Whether `x` is a SparseTensor or a SparseTensorValue."""
    return isinstance(x, (SparseTensor, SparseTensorValue))


def convert_to_tensor_or_sparse_tensor(
    value: TensorLike | SparseTensor | SparseTensorValue,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor | SparseTensor:
    """Like `convert_to_tensor`, but what is sparse becomes a SparseTensor."""
    if not is_sparse(value):
        return convert_to_tensor(value, dtype, name)
    sparse = SparseTensor.from_value(value)
    convert_to_tensor(sparse.values, dtype)
    return sparse


def sparse_placeholder(
    dtype: DTypeLike, shape: ShapeLike | Tensor = None, name: str | None = None
) -> SparseTensor:
    """To be fed a SparseTensorValue, or a tuple of indices, values and shape."""

    def part(label: str, part_dtype: DTypeLike, *dims: int | None) -> Tensor:
        return apply("Placeholder", dtype=part_dtype, shape=dims, name=name and f"{name}/{label}")

    if is_tensor(shape):
        dense_shape = convert_to_tensor(shape, int64)
        sizes = shapes.merge(dense_shape.type.value, shapes.unknown(dense_shape.shape[0].value))
    elif isinstance(shape, (list, tuple)):
        sizes = as_shape([None if size == -1 else size for size in shape])
    else:
        sizes = as_shape(shape)
    rank = None if sizes is None else len(sizes)
    if not is_tensor(shape) and shapes.is_known(sizes):
        default = convert_to_tensor(TensorShape(sizes), int64)
        label = name and f"{name}/shape"
        dense_shape = apply("PlaceholderWithDefault", default, shape=[rank], name=label)
    elif not is_tensor(shape):
        dense_shape = part("shape", int64, rank)
    values = part("values", dtype, None)
    result = SparseTensor(part("indices", int64, None, rank), values, dense_shape)
    result.set_shape(sizes)
    return result
