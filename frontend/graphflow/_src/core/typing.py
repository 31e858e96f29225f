"""The types of what the API's functions take."""

from __future__ import annotations

from collections.abc import Sequence
from typing import SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike as NumpyDTypeLike

from graphflow._src.core.tensor import Operand
from graphflow._src.core.tensor_shape import Dimension, TensorShape
from graphflow_format.ir.dtypes import Array, DType

# What `convert_to_tensor` takes.
TensorLike: TypeAlias = (
    "Operand | Array | np.generic | float | str | bytes | Dimension | TensorShape"
    " | Sequence[TensorLike]"
)
# What `as_dtype` takes.
DTypeLike: TypeAlias = "DType | NumpyDTypeLike | int"
# What `TensorShape` takes. None stands for an unknown size, or in place of all for an unknown rank.
ShapeLike: TypeAlias = "TensorShape | SupportsIndex | Sequence[SupportsIndex | None] | Array | None"
