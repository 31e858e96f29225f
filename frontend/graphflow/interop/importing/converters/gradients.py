"""The ops that TensorFlow's gradients are made of. `g` is the gradient, and `y` an op's output."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from graphflow.autodiff import gradients
from graphflow.framework.build import apply, convert_to_tensor
from graphflow.framework.tensor import Operation, Tensor
from graphflow.interop.importing.converters.direct import direct
from graphflow.interop.importing.specs import Source
from graphflow.interop.importing.structure import Structure
from graphflow.interop.importing.table import CONVERTERS, Node, converts, formulas
from graphflow.ops import arrays
from graphflow.ops import elementwise as m
from graphflow.ops.indexing import gather, one_hot, where
from graphflow.ops.reductions import reduce_sum, sort
from graphflow_format.dtypes import int32
from graphflow_format.ops.neural import SELU_ALPHA, SELU_SCALE


def _backward(forward: Callable[..., Tensor], g: Tensor, *xs: Tensor) -> list[Tensor]:
    """The gradient of a function, by computing it again."""
    copies = [arrays.identity(x) for x in xs]
    return list(map(convert_to_tensor, gradients(forward(*copies), copies, g)))


def _resized(node: Node, g: Tensor, image: Tensor) -> list[Tensor]:
    resize = CONVERTERS[node.spec.op.removesuffix("Grad")]
    return _backward(lambda x: resize(node, x, arrays.shape(g)[1:3]), g, image)


def _blank_image(g: Tensor, size: Tensor) -> Tensor:
    return arrays.zeros([arrays.dimension(g, 0), size[0], size[1], arrays.dimension(g, 3)], g.dtype)


def _bias(node: Node, g: Tensor) -> Tensor:
    axes, first = arrays.range(arrays.rank(g)), node.attr("data_format", "NHWC") == "NCHW"
    return reduce_sum(g, arrays.concat([axes[:1], axes[2:]], 0) if first else axes[:-1])


formulas(
    {
        "BiasAddGrad": _bias,
        "EluGrad": lambda node, g, y: where(y < 0, g * (y + 1), g),
        "InvGrad ReciprocalGrad": lambda node, y, g: -g * y * y,
        "LRNGrad": lambda node, g, x, y: _backward(lambda x: CONVERTERS["LRN"](node, x), g, x),
        "MirrorPadGrad": lambda node, g, paddings: _backward(
            lambda x: apply("MirrorPad", x, paddings, mode=node.attr("mode")),
            g,
            arrays.zeros(arrays.shape(g, None, paddings.dtype) - reduce_sum(paddings, 1), g.dtype),
        ),
        "ResizeBicubicGrad ResizeBilinearGrad": _resized,
        "ResizeNearestNeighborGrad": lambda node, g, size: _resized(node, g, _blank_image(g, size)),
        "RsqrtGrad": lambda node, y, g: -0.5 * g * y * y * y,
        "SeluGrad": lambda node, g, y: where(
            y < 0, g * (y + SELU_SCALE * SELU_ALPHA), g * SELU_SCALE
        ),
        "SigmoidGrad": lambda node, y, g: g * y * (1 - y),
        "SoftplusGrad": lambda node, g, x: g * m.sigmoid(x),
        "SoftsignGrad": lambda node, g, x: g / m.square(1 + abs(x)),
        "SqrtGrad": lambda node, y, g: 0.5 * g / y,
        "TanhGrad": lambda node, y, g: g * (1 - y * y),
    }
)


@converts("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")
def _batch_norm(node: Node, g: Tensor, x: Tensor, scale: Tensor, *kept: Tensor) -> list[Tensor]:
    def forward(*inputs: Tensor) -> Any:
        return CONVERTERS["FusedBatchNorm"](node, *inputs, *kept[:2])[0]

    empty = arrays.zeros([0], scale.dtype)
    return [*_backward(forward, g, x, scale, arrays.zeros_like(scale)), empty, empty]


@converts(
    " ".join(f"SparseSegment{x}Grad{v}" for x in ("Mean", "SqrtN", "Sum") for v in ("", "V2"))
)
def _segments(node: Node, g: Tensor, indices: Tensor, segments: Tensor, rows: Tensor) -> Any:
    """The second version gives only the rows that were used, and their indices."""
    kind, _, version = node.spec.op.partition("Grad")
    blank = arrays.zeros(arrays.concat([[rows], arrays.shape(g)[1:]], 0), g.dtype)
    (dense,) = _backward(lambda x: CONVERTERS[kind](node, x, indices, segments), g, blank)
    if not version:
        return dense
    used = sort(apply("Unique", indices, out_idx=int32))
    return [gather(dense, used), used]


@converts("ConcatOffset")
def _offsets(node: Node, axis: Tensor, *shapes: Tensor) -> list[Tensor]:
    rank = arrays.size(shapes[0])
    along = one_hot(axis % rank, rank, dtype=shapes[0].dtype)
    return [x * along for x in itertools.accumulate([shapes[0] * 0, *shapes[:-1]])]


@converts("BroadcastGradientArgs")
def _spread_axes(node: Node, *shapes: Tensor) -> list[Tensor]:
    rank = m.maximum(*map(arrays.size, shapes))
    padded = [arrays.pad(x, [[rank - arrays.size(x), 0]], constant_values=1) for x in shapes]
    return [m.cast(where(m.equal(x, 1))[:, 0], x.dtype) for x in padded]


def _reshaped_to(structure: Structure, name: str) -> Source | None:
    """The shape that a node's only user gives it, perhaps after negating it."""
    users = [user for _, user, _ in structure.consumers[name]]
    if [user.op for user in users] == ["Neg"]:
        users = [user for _, user, _ in structure.consumers[users[0].name]]
    return users[0].inputs[1] if [user.op for user in users] == ["Reshape"] else None


@converts("Sum")
def _sum(node: Node, x: Tensor, axes: Tensor) -> Operation:
    """A sum that undoes broadcasting, and is then reshaped, needs no axes that depend on values."""
    structure = node.builder.structure
    name, output = source = node.spec.inputs[1]
    if structure.op_of(source) == "BroadcastGradientArgs":
        shape, wanted = (
            structure.specs[name].inputs[output],
            _reshaped_to(structure, node.spec.name),
        )
        # A product of matrices broadcasts only a slice of the shape.
        if wanted and wanted in (shape, structure.origin(shape, "StridedSlice")):
            return node.becomes("SumTo", x, node.builder.value(wanted))
    return direct("Sum", node, x, axes)
