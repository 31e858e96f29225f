"""Gradients of the sparse product, and of scatters that keep an extreme."""

from __future__ import annotations

from graphflow._src.autodiff.table import by_input, no_gradient, whole
from graphflow._src.core.build import apply
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import gather, gather_nd, tensor_scatter_add, where_v2
from graphflow._src.ops.reductions import reduce_sum

no_gradient("Bitcast EditDistance")


def _values(g: Tensor, z: Tensor, indices: Tensor, values: Tensor, _: Tensor, b: Tensor) -> Tensor:
    row = int(z.op.get_attr("adjoint_a"))
    return reduce_sum(gather(g, indices[:, row]) * gather(b, indices[:, 1 - row]), 1)


def _dense(g: Tensor, z: Tensor, *inputs: Tensor) -> Tensor:
    return apply(z.op.type, *inputs[:3], g, *inputs[4:], adjoint_a=not z.op.get_attr("adjoint_a"))


def _kept_values(g: Tensor, z: Tensor, indices: Tensor, *inputs: Tensor) -> Tensor:
    *others, kept = inputs
    return where_v2(kept, _values(g, z, where_v2(kept[:, None], indices, 0), *others), 0)


by_input("SparseTensorDenseMatMul", None, _values, None, _dense)
by_input("MaskedSparseMatMul", None, _kept_values, None, _dense, None)


@whole("TensorScatterMin TensorScatterMax")
def _extreme(op: Operation, g: Tensor) -> list[Tensor | None]:
    """Ties share the gradient equally."""
    (x, indices, updates), (z,) = op.inputs, op.outputs
    kept, taken = (
        m.cast(m.equal(*pair), g.dtype) for pair in ((x, z), (updates, gather_nd(z, indices)))
    )
    share = g / tensor_scatter_add(kept, indices, taken)
    return [share * kept, None, gather_nd(share, indices) * taken]
