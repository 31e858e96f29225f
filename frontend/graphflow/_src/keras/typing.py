"""The types of what Keras' layers and models take and give."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, Protocol, TypeAlias, TypedDict, TypeVar, runtime_checkable

from numpy.typing import ArrayLike

from graphflow._src.core import nest
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import DTypeLike, Nested, ShapeLike, Size, StrPath, TensorLike
from graphflow_format.ir.dtypes import Array

T = TypeVar("T")

Symbolic: TypeAlias = Operand | SparseTensor
Tensors: TypeAlias = Nested[Tensor]
# For each of some tensors, which of its steps count. None stands for all.
Masks: TypeAlias = Nested[Tensor | None]
# Whether a call is for training. None leaves that to the call around it, or to the learning phase.
Training: TypeAlias = TensorLike | None
StaticShape: TypeAlias = tuple[int | None, ...]
Shapes: TypeAlias = Nested[ShapeLike]
FileLike: TypeAlias = StrPath | BinaryIO


@runtime_checkable
class Rows(Protocol):
    """Examples that can be picked by position: an array, a sparse matrix or an HDF5 dataset."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any, /) -> Rows: ...


# The values for one tensor, or a list or a dict of those for several.
Arrays: TypeAlias = Nested[ArrayLike | Rows | None]
Results: TypeAlias = list[Array]


class InputOptions(TypedDict, total=False):
    """The keywords by which a model's first layer describes its input."""

    input_shape: Sequence[Size | None] | None
    batch_input_shape: Sequence[Size | None] | None
    batch_size: int | None
    input_dtype: DTypeLike | None
    autocast: bool


class NamedOptions(InputOptions, total=False):
    """The keywords of a layer that has others of BuildOptions as parameters."""

    trainable: bool
    name: str | None
    dtype: DTypeLike | None


class BuildOptions(InputOptions, total=False):
    """The keywords of a layer that has `trainable` and `name` as parameters."""

    dtype: DTypeLike | None
    dynamic: bool
    weights: Sequence[ArrayLike] | None
    input_dim: int | None
    input_length: int | None


class LayerOptions(BuildOptions, total=False):
    """The keywords that any layer takes."""

    trainable: bool
    name: str | None


def mapped(function: Callable[..., T], *structures: object) -> Nested[T]:
    """`nest.map_structure`, for a result that keeps the type of its leaves."""
    leaves: Nested[T] = nest.map_structure(function, *structures)
    return leaves
