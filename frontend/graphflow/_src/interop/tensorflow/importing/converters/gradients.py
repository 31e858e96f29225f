"""The ops that TensorFlow's gradients are made of. `g` is the gradient, and `y` an op's output."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from graphflow._src.autodiff.composite_rules import pulled_back
from graphflow._src.autodiff.nn_rules import of_bias
from graphflow._src.autodiff.table import FORMULAS
from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.importing.converters.direct import direct
from graphflow._src.interop.tensorflow.importing.converters.sparse import SEGMENTS
from graphflow._src.interop.tensorflow.importing.specs import Source
from graphflow._src.interop.tensorflow.importing.structure import Structure
from graphflow._src.interop.tensorflow.importing.table import (
    Converted,
    Converter,
    Node,
    converts,
    formulas,
)
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import gather, one_hot, where
from graphflow._src.ops.reductions import reduce_sum, sort
from graphflow_format.ir.dtypes import int32
from graphflow_format.ops import SCHEMAS


def _backward(forward: Callable[[Tensor], Tensor], g: Tensor, x: Tensor) -> Tensor:
    """The gradient of a function, by computing it again."""
    (gradient,) = pulled_back(lambda x: [forward(x)], [x], [g], [True])
    return arrays.zeros_like(x) if gradient is None else convert_to_tensor(gradient)


def _forward(op_type: str, node: Node, *inputs: Tensor) -> Tensor:
    """The op whose gradient the node is, with the node's attributes."""
    return apply(op_type, *inputs, **{x: node.attr(x) for x in SCHEMAS[op_type].attrs})


def _resized(node: Node, g: Tensor, image: Tensor) -> Tensor:
    op_type = node.spec.op.removesuffix("Grad")
    return _backward(lambda x: _forward(op_type, node, x, arrays.shape(g)[1:3]), g, image)


def _blank_image(g: Tensor, size: Tensor) -> Tensor:
    return arrays.zeros([arrays.dimension(g, 0), size[0], size[1], arrays.dimension(g, 3)], g.dtype)


def _crops(node: Node, g: Tensor, *inputs: Tensor) -> Tensor:
    attrs = {"method": node.attr("method"), "extrapolation_value": 0}
    return apply("CropAndResize", *inputs, arrays.shape(g)[1:3], **attrs)


def _of_output(op_type: str) -> Converter:
    """TensorFlow's op for a gradient that follows from the output, which it takes first."""
    return lambda node, y, g: FORMULAS[op_type][0](g, y, None)


formulas(
    {
        "BiasAddGrad": lambda node, g: of_bias(g, node.attr("data_format")),
        "InvGrad ReciprocalGrad": _of_output("Reciprocal"),
        **{f"{op}Grad": _of_output(op) for op in ("Rsqrt", "Sigmoid", "Sqrt", "Tanh")},
        "EluGrad": lambda node, g, y: FORMULAS["Elu"][0](g, y, None),
        "SeluGrad": lambda node, g, y: FORMULAS["Selu"][0](g, y, None),
        "SoftplusGrad": lambda node, g, x: FORMULAS["Softplus"][0](g, None, x),
        "SoftsignGrad": lambda node, g, x: FORMULAS["Softsign"][0](g, None, x),
        "LRNGrad": lambda node, g, x, y: _backward(lambda x: _forward("LRN", node, x), g, x),
        "CropAndResizeGradImage": lambda node, g, boxes, owners, sizes: _backward(
            lambda x: _crops(node, g, x, boxes, owners), g, arrays.zeros(sizes, node.attr("T"))
        ),
        "CropAndResizeGradBoxes": lambda node, g, x, boxes, owners: _backward(
            lambda boxes: _crops(node, g, x, boxes, owners), g, boxes
        ),
        "Dilation2DBackpropInput": lambda node, x, kernel, g: _backward(
            lambda x: _forward("Dilation2D", node, x, kernel), g, x
        ),
        "Dilation2DBackpropFilter": lambda node, x, kernel, g: _backward(
            lambda kernel: _forward("Dilation2D", node, x, kernel), g, kernel
        ),
        "MirrorPadGrad": lambda node, g, paddings: _backward(
            lambda x: _forward("MirrorPad", node, x, paddings),
            g,
            arrays.zeros(arrays.shape(g, None, paddings.dtype) - reduce_sum(paddings, 1), g.dtype),
        ),
        "ResizeBicubicGrad ResizeBilinearGrad": _resized,
        "ResizeNearestNeighborGrad": lambda node, g, size: _resized(node, g, _blank_image(g, size)),
    }
)


@converts(
    " ".join(f"SparseSegment{x}Grad{v}" for x in ("Mean", "SqrtN", "Sum") for v in ("", "V2"))
)
def _segments(node: Node, g: Tensor, indices: Tensor, segments: Tensor, rows: Tensor) -> Converted:
    """The second version gives only the rows that were used, and their indices."""
    kind, _, version = node.spec.op.partition("Grad")
    blank = arrays.zeros(arrays.concat([[rows], arrays.shape(g)[1:]], 0), g.dtype)
    dense = _backward(lambda x: SEGMENTS[kind](x, indices, segments), g, blank)
    if not version:
        return [dense]
    used = sort(apply("Unique", indices, out_idx=int32))
    return [gather(dense, used), used]


@converts("ConcatOffset")
def _offsets(node: Node, axis: Tensor, *shapes: Tensor) -> list[Tensor]:
    rank = arrays.size(shapes[0])
    along = one_hot(axis % rank, rank, dtype=shapes[0].dtype)
    return [x * along for x in itertools.accumulate([shapes[0] * 0, *shapes[:-1]])]


@converts("BroadcastGradientArgs")
def _spread_axes(node: Node, *shapes: Tensor) -> list[Tensor]:
    rank = m.maximum(arrays.size(shapes[0]), arrays.size(shapes[1]))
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
            node.heeded.add("keep_dims")  # the reshape undoes either
            return node.becomes("SumTo", x, node.builder.tensor(wanted))
    return direct("Sum", node, x, axes)
