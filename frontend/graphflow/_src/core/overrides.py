"""Which ops here a `gradient_override_map` applies to, given TensorFlow's op types."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphflow._src.core.graph import Graph

# In TensorFlow's files, the attribute that names the gradient of a node.
GRADIENT_ATTRIBUTE = "_gradient_op_type"
# The name of a gradient that raises `cannot_override`.
IMPOSSIBLE = "_Impossible"

# TensorFlow's ops that have another name here, with the same inputs and outputs.
_RENAMED = {f"Conv3DBackprop{x}V2": f"Conv3DBackprop{x}" for x in ("Input", "Filter")}

# TensorFlow 1.15 makes these for functions that graphflow has, and graphflow makes other ops.
ABSENT = frozenset(
    name
    for names in (
        "Switch RefSwitch Merge Enter RefEnter Exit NextIteration LoopCond StackPushV2 StackPopV2",
        "TensorArrayV3 TensorArrayReadV3 TensorArrayWriteV3 TensorArrayGatherV3",
        "TensorArrayScatterV3 TensorArrayConcatV3 TensorArraySplitV3",
        "ReadVariableOp ResourceGather ResourceGatherNd",
        "BiasAddGrad EluGrad SeluGrad SigmoidGrad SoftplusGrad SoftsignGrad TanhGrad SqrtGrad",
        "RsqrtGrad ReciprocalGrad LRNGrad MirrorPadGrad MaxPoolGradWithArgmax ResizeBilinearGrad",
        "ResizeBicubicGrad ResizeNearestNeighborGrad CropAndResizeGradImage CropAndResizeGradBoxes",
        "Dilation2DBackpropInput Dilation2DBackpropFilter PreventGradient",
        "SparseAdd SparseTensorDenseAdd SparseDenseCwiseAdd SparseDenseCwiseMul",
        "SparseDenseCwiseDiv SparseFillEmptyRows SparseReorder SparseSlice SparseSoftmax",
        "SparseConcat SparseSplit SparseSparseMaximum SparseSparseMinimum SparseToDense",
        "SparseReduceSum SparseReduceSumSparse SparseReduceMax SparseReduceMaxSparse SparseMatMul",
        "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN SparseSegmentSumWithNumSegments",
        "SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments",
        "RGBToHSV HSVToRGB AdjustContrastv2 AdjustHue AdjustSaturation DrawBoundingBoxes",
        "AccumulateNV2 ParallelConcat Bincount EuclideanNorm LinSpace MatrixSolveLs Print",
        "Case ParallelDynamicStitch LSTMBlockCell GRUBlockCell",
    )
    for name in names.split()
)


def cannot_override(op_type: str) -> NotImplementedError:
    return NotImplementedError(
        f"The gradient of {op_type} cannot be overridden, because graphflow computes that with"
        " other ops. Put the call in a function with @tf.custom_gradient."
    )


def refuse_overrides(graph: Graph, *op_types: str) -> None:
    """For a call for which TensorFlow makes ops of these types, and graphflow does not."""
    if overridden := [x for x in op_types if x in graph.context.gradient_overrides]:
        raise cannot_override(f"{' and '.join(overridden)} in this call")


def applicable(op_type_map: Mapping[str, str]) -> dict[str, str]:
    """The map by graphflow's op types. Raises for an entry that would have no effect here."""
    if not all(isinstance(x, str) for pair in op_type_map.items() for x in pair):
        raise TypeError("op_type_map must map op types to the names of gradients")
    if absent := sorted(ABSENT.intersection(op_type_map)):
        raise cannot_override(" and ".join(absent))
    return {_RENAMED.get(op_type, op_type): label for op_type, label in op_type_map.items()}


@contextlib.contextmanager
def no_overrides(graph: Graph) -> Iterator[None]:
    """For ops that are a part of what TensorFlow has as one op, which no override reaches."""
    context = graph.context
    outer, context.gradient_overrides = context.gradient_overrides, {}
    try:
        yield
    finally:
        context.gradient_overrides = outer
