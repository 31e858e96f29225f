"""Ops that are one op here too, or one function of the API."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from graphflow._src.core.build import apply
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.image import resizing
from graphflow._src.interop.tensorflow.counterparts import NEUTRAL, SAME, spelling
from graphflow._src.interop.tensorflow.importing.specs import REQUIRED
from graphflow._src.interop.tensorflow.importing.table import CONVERTERS, Node
from graphflow._src.namespaces.stubs import resolve
from graphflow._src.nn import convolutions, fused_normalization, pooling
from graphflow._src.ops import blocks, sequences, solvers
from graphflow_backends.host.table import without_file_access
from graphflow_format.ops import SCHEMAS
from graphflow_format.tensorflow.signatures import signature

# Importing these defines the composite ops.
_DEFINING = blocks, convolutions, fused_normalization, pooling, resizing, sequences, solvers

# Ops with the inputs and outputs of one that has another name here.
RENAMED = {
    "AccumulateNV2": "AddN",
    "AssignAddVariableOp": "AssignAdd",
    "AssignSubVariableOp": "AssignSub",
    "BatchMatMul": "BatchMatMulV2",
    "BatchMatMulV3": "BatchMatMulV2",
    "BiasAddV1": "BiasAdd",
    "Conv3DBackpropFilterV2": "Conv3DBackpropFilter",
    "Conv3DBackpropInputV2": "Conv3DBackpropInput",
    "ControlTrigger": "NoOp",
    "DeepCopy": "Identity",
    "GuaranteeConst": "Identity",
    "Inv": "Reciprocal",
    "Mod": "TruncateMod",
    "ParallelDynamicStitch": "DynamicStitch",
    "PreventGradient": "Identity",
    "Snapshot": "Identity",
    "SparseMatMul": "MatMul",
    "VarIsInitializedOp": "IsVariableInitialized",
} | {
    f"Resource{op}": op for op in SAME if SCHEMAS[op].variable_count and signature(f"Resource{op}")
}


def direct(op_type: str, node: Node, *inputs: TensorLike, **attrs: object) -> Operation:
    """The node as one op, with the attributes that it has for that op, and `attrs`."""
    schema, like = SCHEMAS[op_type], node.spec._replace(op=op_type)
    node.heeded.update(attrs)
    for name in schema.attrs.keys() - attrs.keys():
        # An older version of an op may lack an attribute, and then works as by its default.
        spelled = name if name in node.spec.attrs else spelling(op_type, name)
        attrs[name] = node.attr(spelled, like.default(spelled, NEUTRAL.get(name, REQUIRED)))
    schema.specs(len(inputs))
    return guarded(node, node.becomes(op_type, *schema.arrange(list(inputs)), **attrs))


def guarded(node: Node, op: Operation) -> Operation:
    """Keep an op from using files, unless the caller allows it."""
    if SCHEMAS[op.type].effects and not node.builder.file.allow_files:
        (op.graph.nodes[op.index],) = without_file_access([op.node])
    return op


def with_rank(x: Tensor, rank: int) -> Tensor:
    return apply("EnsureShape", x, shape=[None] * rank) if x.type.shape is None else x


def through_api(name: str, node: Node, *inputs: Tensor) -> Any:
    """Call a function with the op's inputs in order, and those attributes that it has by name."""
    function, theirs = resolve(name), signature(node.spec.op)
    wanted = inspect.signature(function).parameters.keys() & (theirs.kinds if theirs else ())
    return function(*inputs, **{x: node.attr(x) for x in wanted})


_FUNCTIONS = {
    "AdjustContrastv2": "image.adjust_contrast",
    "AdjustHue": "image.adjust_hue",
    "AdjustSaturation": "image.adjust_saturation",
    "BatchNormWithGlobalNormalization": "nn.batch_norm_with_global_normalization",
    "BatchToSpace": "batch_to_space",
    "BroadcastArgs": "broadcast_dynamic_shape",
    "ClipByValue": "clip_by_value",
    "CountUpTo": "count_up_to",
    **{f"Decode{x}": f"image.decode_{x.lower()}" for x in ("Bmp", "Gif", "Image", "Jpeg", "Png")},
    "EncodeJpeg": "image.encode_jpeg",
    "EncodePng": "image.encode_png",
    "HSVToRGB": "image.hsv_to_rgb",
    "InvertPermutation": "invert_permutation",
    "LinSpace": "linspace",
    "MatrixInverse": "matrix_inverse",
    "MatrixSolve": "matrix_solve",
    "MatrixTriangularSolve": "matrix_triangular_solve",
    **{f"NonMaxSuppression{x}": "image.non_max_suppression" for x in ("", "V2", "V3")},
    "OnesLike": "ones_like",
    "RGBToHSV": "image.rgb_to_hsv",
    "ResourceCountUpTo": "count_up_to",
    "ResourceGather": "gather",
    "ResourceGatherNd": "gather_nd",
    "SpaceToBatch": "space_to_batch",
    "SparseSegmentMean": "sparse_segment_mean",
    "SparseSegmentSqrtN": "sparse_segment_sqrt_n",
    "SparseSegmentSum": "sparse_segment_sum",
    "SparseToDense": "sparse_to_dense",
    "UnravelIndex": "unravel_index",
    "VariableShape": "shape",
}

# The other modules have converters of their own for some of these.
CONVERTERS.update({op: functools.partial(direct, op) for op in SAME})
CONVERTERS.update({theirs: functools.partial(direct, ours) for theirs, ours in RENAMED.items()})
CONVERTERS.update({op: functools.partial(through_api, name) for op, name in _FUNCTIONS.items()})
