"""Tensors as the TensorInfo messages of a signature, and back."""

from __future__ import annotations

from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.variables.variable import Variable
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.tensor_proto import fill_shape

SPARSE_PARTS = ("indices", "values", "dense_shape")


def build_tensor_info(tensor: Tensor | Variable | SparseTensor) -> messages.TensorInfo:
    """The name, dtype and shape of a tensor, as a signature lists them."""

    info = messages.TensorInfo(dtype=tensor.dtype.as_datatype_enum)
    fill_shape(info.tensor_shape, tensor.get_shape().sizes)
    if isinstance(tensor, SparseTensor):
        for part in SPARSE_PARTS:
            setattr(info.coo_sparse, f"{part}_tensor_name", getattr(tensor, part).name)
    else:
        info.name = tensor.name
    return info


def tensor_names(info: messages.TensorInfo) -> list[str]:
    """One name, or those of a sparse tensor's parts."""
    if info.HasField("coo_sparse"):
        return [getattr(info.coo_sparse, f"{part}_tensor_name") for part in SPARSE_PARTS]
    if not info.name:
        raise ValueError("A TensorInfo must name a tensor, or the parts of a sparse one")
    return [info.name]


def get_tensor_from_tensor_info(
    tensor_info: messages.TensorInfo, graph: Graph | None = None, import_scope: str | None = None
) -> Tensor | SparseTensor:
    """The tensor that a TensorInfo names, in `graph` or else in the default graph."""
    find = (graph or get_default_graph()).get_tensor_by_name
    prefix = f"{import_scope.removesuffix('/')}/" if import_scope else ""
    parts = [find(prefix + name) for name in tensor_names(tensor_info)]
    return parts[0] if len(parts) == 1 else SparseTensor(*parts)
