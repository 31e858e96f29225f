"""Types that the signatures of ops share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from graphflow._src.core.sparse_tensor import SparseTensor, SparseTensorValue
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow_format.ir.dtypes import Array

# The size of an axis: an int if it is known while the graph is built, and otherwise a tensor.
Extent: TypeAlias = int | Tensor
# One number, which may be computed in the graph.
Scalar: TypeAlias = Operand | float | np.floating
# One whole number, or one for each of several axes, known while the graph is built.
Ints: TypeAlias = int | Sequence[int] | Array
# "SAME", "VALID", or how much to add before and after each axis.
Padding: TypeAlias = str | bytes | Sequence[Sequence[int]] | Array
# The names of some collections, if any.
Keys: TypeAlias = Iterable[str] | None
SparseLike: TypeAlias = SparseTensor | SparseTensorValue
# A TensorLike of numbers that is not an IndexedSlices, for ops that keep those sparse.
Dense: TypeAlias = Operand | Array | np.generic | float | Sequence[TensorLike]
