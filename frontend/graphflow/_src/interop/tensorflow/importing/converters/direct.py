"""Ops that are one op here too, or one function of the API."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from graphflow._src.core.build import apply, get_static_value
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.image import resizing
from graphflow._src.interop.tensorflow.counterparts import NEUTRAL, SAME, spelling
from graphflow._src.interop.tensorflow.importing.specs import REQUIRED
from graphflow._src.interop.tensorflow.importing.table import CONVERTERS, Converted, Node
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
    "CheckNumericsV2": "CheckNumerics",
    "Conv3DBackpropFilterV2": "Conv3DBackpropFilter",
    "Conv3DBackpropInputV2": "Conv3DBackpropInput",
    "ControlTrigger": "NoOp",
    "DebugGradientIdentity": "Identity",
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


def known_rank(x: Tensor) -> int:
    if x.type.rank is None:
        raise ValueError(f"the rank of its input '{x.name}' must be known")
    return x.type.rank


def known(x: Tensor) -> Any:
    value = get_static_value(x)
    if value is None:
        raise ValueError(f"its input '{x.name}' must be a constant")
    x.graph.prevent_feeding(x)
    return value.tolist()


def options_of(name: str, node: Node) -> dict[str, object]:
    """The node's attributes that a function of the API has as parameters."""
    parameters, theirs = inspect.signature(resolve(name)).parameters, signature(node.spec.op)
    return {x: node.attr(x) for x in parameters.keys() & (theirs.kinds if theirs else ())}


def through_api(name: str, node: Node, *inputs: Tensor) -> Converted:
    """Call a function with the op's inputs in order, and its attributes by name."""
    result: Converted = resolve(name)(*inputs, **options_of(name, node))
    return result


_FUNCTIONS = {
    "AdjustContrastv2": "image.adjust_contrast",
    "AdjustHue": "image.adjust_hue",
    "AdjustSaturation": "image.adjust_saturation",
    "Addons>GatherTree": "contrib.seq2seq.gather_tree",
    "BatchNormWithGlobalNormalization": "nn.batch_norm_with_global_normalization",
    "BatchToSpace": "batch_to_space",
    "BroadcastArgs": "broadcast_dynamic_shape",
    "ClipByValue": "clip_by_value",
    "CountUpTo": "count_up_to",
    **{f"Decode{x}": f"image.decode_{x.lower()}" for x in ("Bmp", "Gif", "Image", "Jpeg", "Png")},
    "DecodeAndCropJpeg": "image.decode_and_crop_jpeg",
    "DrawBoundingBoxes": "image.draw_bounding_boxes",
    "EncodeJpeg": "image.encode_jpeg",
    "EncodePng": "image.encode_png",
    "GatherTree": "contrib.seq2seq.gather_tree",
    "HSVToRGB": "image.hsv_to_rgb",
    "HistogramFixedWidth": "histogram_fixed_width",
    "InvertPermutation": "invert_permutation",
    "LinSpace": "linspace",
    "MatrixInverse": "matrix_inverse",
    "MatrixSolve": "matrix_solve",
    "MatrixSolveLs": "matrix_solve_ls",
    "MatrixTriangularSolve": "matrix_triangular_solve",
    **{f"NonMaxSuppression{x}": "image.non_max_suppression" for x in ("", "V2", "V3")},
    "OnesLike": "ones_like",
    "RGBToHSV": "image.rgb_to_hsv",
    "ResourceCountUpTo": "count_up_to",
    "ResourceGather": "gather",
    "ResourceGatherNd": "gather_nd",
    "SpaceToBatch": "space_to_batch",
    "SparseToDense": "sparse_to_dense",
    "UnravelIndex": "unravel_index",
    "VariableShape": "shape",
}

# The other modules have converters of their own for some of these.
CONVERTERS.update({op: functools.partial(direct, op) for op in SAME})
CONVERTERS.update({theirs: functools.partial(direct, ours) for theirs, ours in RENAMED.items()})
CONVERTERS.update({op: functools.partial(through_api, name) for op, name in _FUNCTIONS.items()})
