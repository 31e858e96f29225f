"""The confusion matrix."""

from __future__ import annotations

from graphflow._src.core.naming import composite, named
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast, maximum
from graphflow._src.ops.indexing import scatter_nd
from graphflow._src.ops.reductions import reduce_max
from graphflow._src.ops.weighting import same_rank
from graphflow_format.ir.dtypes import int32, int64


def confusion_matrix(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: TensorLike | None = None,
    dtype: DTypeLike = int32,
    name: str | None = None,
    weights: TensorLike | None = None,
) -> Tensor:
    """Counts, with a row for each true class and a column for each predicted one."""
    with composite(name, "confusion_matrix", [labels, predictions, weights]):
        truth, guess = (cast(x, int64) for x in same_rank(labels, predictions))
        if num_classes is None:
            num_classes = maximum(reduce_max(truth), reduce_max(guess)) + 1
        counts = arrays.ones_like(guess, dtype) if weights is None else cast(weights, dtype)
        matrix = scatter_nd(arrays.stack([truth, guess], 1), counts, [num_classes, num_classes])
        return named(matrix, "SparseTensorDenseAdd")
