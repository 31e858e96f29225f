"""Ops that are one op here too, or one function of the API."""

from __future__ import annotations

import functools
from typing import Any

from graphflow.framework.build import apply
from graphflow.framework.tensor import Operation, Tensor
from graphflow.interop.importing.specs import REQUIRED
from graphflow.interop.importing.table import CONVERTERS, Node
from graphflow.namespaces import resolve
from graphflow_backends.host.table import without_file_access
from graphflow_format.dtypes import float32, int32, int64
from graphflow_format.ops import SCHEMAS

# These have TensorFlow's name, inputs and attributes.
_SAME = """
    Abs Acos Acosh All Any ArgMax ArgMin AsString Asin Asinh Assert Assign AssignAdd AssignSub Atan
    Atan2 Atanh AudioSummaryV2 AvgPool AvgPool3D AvgPool3DGrad AvgPoolGrad BatchMatMulV2 Betainc
    BiasAdd Bitcast BitwiseAnd BitwiseOr BitwiseXor BroadcastTo CTCLoss Cast Ceil CheckNumerics
    Cholesky ConcatV2 Conv2D Conv2DBackpropFilter Conv2DBackpropInput Conv3D Cos Cosh Cumprod Cumsum
    DecodeCSV DecodeRaw Digamma DivNoNan Einsum Elu EnsureShape Equal Erf Erfc Exp ExpandDims Expm1
    Fill Floor FloorDiv FloorMod GatherNd GatherV2 Greater GreaterEqual HistogramSummary Igamma
    IgammaGradA Igammac ImageSummary InTopKV2 Invert IsFinite IsInf IsNan IsVariableInitialized
    L2Loss LeakyRelu LeakyReluGrad LearnedUnigramCandidateSampler LeftShift Less LessEqual Lgamma
    Log Log1p LogMatrixDeterminant LogSoftmax LogUniformCandidateSampler LogicalAnd LogicalNot
    LogicalOr MatMul MatchingFiles MatrixDeterminant Max MaxPool MaxPool3D MaxPool3DGrad
    MaxPool3DGradGrad MaxPoolGrad MaxPoolGradGrad Maximum Mean MergeSummary Min Minimum MirrorPad
    Mul MulNoNan Multinomial Neg NoOp NotEqual OneHot Pack Pad PadV2 PlaceholderWithDefault Pow Prod
    Qr RandomPoissonV2 RandomShuffle RandomStandardNormal RandomUniform RandomUniformInt Rank
    ReadFile RealDiv Reciprocal ReduceJoin RegexFullMatch RegexReplace Relu Relu6 Relu6Grad ReluGrad
    Reshape ReverseV2 RightShift Rint Round Rsqrt ScalarSummary ScatterNd Select SelectV2
    SelfAdjointEigV2 Selu Shape Sigmoid Sign Sin Sinh Size Slice Softmax
    SoftmaxCrossEntropyWithLogits Softplus Softsign SparseSoftmaxCrossEntropyWithLogits Split SplitV
    Sqrt Square SquaredDifference Squeeze StridedSlice StridedSliceGrad StringJoin StringLength
    StringLower StringSplit StringSplitV2 StringStrip StringToHashBucketFast StringToNumber
    StringUpper Sub Substr Svd Tan Tanh TensorScatterAdd TensorScatterMax TensorScatterMin
    TensorScatterSub TensorScatterUpdate TensorSummaryV2 Tile TopKV2 Transpose TruncateDiv
    TruncateMod TruncatedNormal UniformCandidateSampler Unique Unpack UnsortedSegmentMax
    UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum Where WriteFile Xdivy Xlogy
"""
# These have a twin for resource variables, whose name starts with "Resource".
_UPDATES = """
    ScatterAdd ScatterDiv ScatterMax ScatterMin ScatterMul ScatterNdAdd ScatterNdSub ScatterNdUpdate
    ScatterSub ScatterUpdate StridedSliceAssign
"""
_RENAMED = {
    "AssignAddVariableOp": "AssignAdd",
    "AssignSubVariableOp": "AssignSub",
    "BatchMatMul": "BatchMatMulV2",
    "BatchMatMulV3": "BatchMatMulV2",
    "BiasAddV1": "BiasAdd",
    "Conv3DBackpropFilterV2": "Conv3DBackpropFilter",
    "Conv3DBackpropInputV2": "Conv3DBackpropInput",
    "ControlTrigger": "NoOp",
    "DeepCopy": "Identity",
    "Inv": "Reciprocal",
    "Mod": "TruncateMod",
    "PreventGradient": "Identity",
    "Snapshot": "Identity",
    "SparseMatMul": "MatMul",
    "VarIsInitializedOp": "IsVariableInitialized",
}
# Attributes that TensorFlow names otherwise.
_SPELLINGS = {
    "dtype": "DstT",
    "transpose_a": "adj_x",
    "transpose_b": "adj_y",
    "max_outputs": "max_images",
}
# A file may leave out an attribute that has its default.
_DEFAULTS: dict[str, Any] = {
    name: value
    for value, names in [
        (0, "axis batch_dims seed seed2 min_after_dequeue skip_header_lines header_bytes"),
        (0, "footer_bytes hop_bytes begin_mask end_mask ellipsis_mask new_axis_mask"),
        (0, "shrink_axis_mask"),
        (-1, "capacity maxsplit precision width"),
        (3, "summarize max_outputs"),
        (False, "keep_dims transpose_a transpose_b exclusive reverse full_matrices scientific"),
        (False, "shortest use_nesterov cancel_pending_enqueues preprocess_collapse_repeated"),
        (False, "ignore_longer_outputs_than_inputs"),
        (True, "ctc_merge_repeated"),
        (True, "validate_shape compute_uv replace_global skip_empty use_quote_delim little_endian"),
        ("", "encoding compression_type fill separator na_value"),
        ((), "squeeze_dims explicit_paddings select_cols"),
        (int32, "out_type out_idx"),
        (int64, "output_type output_dtype"),
        (0.2, "alpha"),
        ("BYTE", "unit"),
        (",", "field_delim"),
        ("NHWC", "data_format"),
        ((1,) * 4, "dilations"),
    ]
    for name in names.split()
}
_DEFAULTS_OF: dict[str, dict[str, Any]] = {
    "OneHot": {"axis": -1},
    "StringToNumber": {"out_type": float32},
    **{op: {"data_format": "NDHWC", "dilations": (1,) * 5} for op in SCHEMAS if "3D" in op},
}
# Attributes that some ops here lack, with the only value that those can honour.
_FIXED = {
    "Truncate": False,
    "incompatible_shape_error": True,
    "index_type": int32,
    "multiply_linear_by_lr": False,
    "update_slots": True,
    "use_nesterov": False,
}


def direct(op_type: str, node: Node, *inputs: Any, **attrs: Any) -> Operation:
    """The node as one op, with the attributes that it has for that op, and `attrs`."""
    schema, stated = SCHEMAS[op_type], node.spec.attrs
    for name in schema.attrs.keys() - attrs.keys():
        default = _DEFAULTS_OF.get(op_type, {}).get(name, _DEFAULTS.get(name, REQUIRED))
        spelling = _SPELLINGS.get(name, name)
        attrs[name] = node.attr(spelling if spelling in stated else name, default)
    for name in _FIXED.keys() & set(stated) - attrs.keys():
        if node.attr(name) != _FIXED[name] and op_type != "Fill":
            raise ValueError(f"{name} must be {_FIXED[name]}")
    schema.specs(len(inputs))
    return guarded(node, node.becomes(op_type, *schema.arrange(list(inputs)), **attrs))


def guarded(node: Node, op: Operation) -> Operation:
    """Keep an op from using files, unless the caller allows it."""
    if SCHEMAS[op.type].effects and not node.builder.file.allow_files:
        (op.graph.nodes[op.index],) = without_file_access([op.node])
    return op


# A function of the API that takes the op's inputs in order, and then these attributes by name.
_FUNCTIONS = {
    "AdjustContrastv2": "image.adjust_contrast",
    "AdjustHue": "image.adjust_hue",
    "AdjustSaturation": "image.adjust_saturation",
    "BatchNormWithGlobalNormalization": (
        "nn.batch_norm_with_global_normalization variance_epsilon scale_after_normalization"
    ),
    "BatchToSpace": "batch_to_space block_size",
    "BroadcastArgs": "broadcast_dynamic_shape",
    "ClipByValue": "clip_by_value",
    "CountUpTo": "count_up_to limit",
    "CropAndResize": "image.crop_and_resize method extrapolation_value",
    "Cross": "cross",
    "DecodeBmp": "image.decode_bmp channels",
    "DecodeGif": "image.decode_gif",
    "DecodeImage": "image.decode_image channels dtype expand_animations",
    "DecodeJpeg": "image.decode_jpeg channels ratio fancy_upscaling dct_method",
    "DecodePng": "image.decode_png channels dtype",
    "DepthToSpace": "depth_to_space block_size data_format",
    "DepthwiseConv2dNative": "nn.depthwise_conv2d_native strides padding data_format dilations",
    "DepthwiseConv2dNativeBackpropFilter": (
        "nn.depthwise_conv2d_native_backprop_filter strides padding data_format dilations"
    ),
    "DepthwiseConv2dNativeBackpropInput": (
        "nn.depthwise_conv2d_native_backprop_input strides padding data_format dilations"
    ),
    "Diag": "diag",
    "DiagPart": "diag_part",
    "Dilation2D": "nn.dilation2d strides rates padding",
    "DynamicPartition": "dynamic_partition num_partitions",
    "EncodeJpeg": (
        "image.encode_jpeg format quality progressive optimize_size chroma_downsampling"
        " density_unit x_density y_density xmp_metadata"
    ),
    "EncodePng": "image.encode_png compression",
    "ExtractImagePatches": "extract_image_patches ksizes strides rates padding",
    "HSVToRGB": "image.hsv_to_rgb",
    "InvertPermutation": "invert_permutation",
    "LRN": "nn.lrn depth_radius bias alpha beta",
    "LinSpace": "linspace",
    "ListDiff": "setdiff1d",
    "MatrixBandPart": "matrix_band_part",
    "MatrixDiag": "matrix_diag",
    "MatrixDiagPart": "matrix_diag_part",
    "MatrixInverse": "matrix_inverse adjoint",
    "MatrixSetDiag": "matrix_set_diag",
    "MatrixSolve": "matrix_solve adjoint",
    "MatrixTriangularSolve": "matrix_triangular_solve lower adjoint",
    "MaxPoolWithArgmax": (
        "nn.max_pool_with_argmax ksize strides padding Targmax include_batch_in_index"
    ),
    "NonMaxSuppression": "image.non_max_suppression iou_threshold",
    "NonMaxSuppressionV2": "image.non_max_suppression",
    "NonMaxSuppressionV3": "image.non_max_suppression",
    "OnesLike": "ones_like",
    "RGBToHSV": "image.rgb_to_hsv",
    "ResizeArea": "image.resize_area align_corners",
    "ResizeBicubic": "image.resize_bicubic align_corners half_pixel_centers",
    "ResizeBilinear": "image.resize_bilinear align_corners half_pixel_centers",
    "ResizeNearestNeighbor": "image.resize_nearest_neighbor align_corners half_pixel_centers",
    "ResourceCountUpTo": "count_up_to limit",
    "ResourceGather": "gather batch_dims",
    "ResourceGatherNd": "gather_nd",
    "ReverseSequence": "reverse_sequence seq_dim batch_dim",
    "Roll": "roll",
    **{f"Segment{how}": f"segment_{how.lower()}" for how in ("Max", "Mean", "Min", "Prod", "Sum")},
    "SpaceToBatch": "space_to_batch block_size",
    "SpaceToDepth": "space_to_depth block_size data_format",
    "SparseSegmentMean": "sparse_segment_mean",
    "SparseSegmentSqrtN": "sparse_segment_sqrt_n",
    "SparseSegmentSum": "sparse_segment_sum",
    "SparseToDense": "sparse_to_dense validate_indices",
    "UniqueWithCounts": "unique_with_counts out_idx",
    "UnravelIndex": "unravel_index",
    "VariableShape": "shape out_type",
}


# The ranks that an op requires of its inputs, where its function needs to know them in advance.
_RANKS = {
    op: ranks
    for ranks, ops in {
        (3,): "CTCBeamSearchDecoder CTCGreedyDecoder",
        (4,): "BatchNormWithGlobalNormalization BatchToSpace DepthToSpace ExtractImagePatches LRN"
        " LRNGrad MaxPoolWithArgmax SpaceToBatch SpaceToDepth",
        (4, 1): "ResizeArea ResizeBicubic ResizeBicubicGrad ResizeBilinear ResizeBilinearGrad"
        " ResizeNearestNeighbor ResizeNearestNeighborGrad",
        (4, 2, 1, 1): "CropAndResize",
        (4, 3): "Dilation2D",
        (4, 4): "DepthwiseConv2dNative",
        (1, 4, 4): "DepthwiseConv2dNativeBackpropInput",
        (4, 1, 4): "DepthwiseConv2dNativeBackpropFilter",
    }.items()
    for op in ops.split()
}


def with_rank(x: Tensor, rank: int) -> Tensor:
    return apply("EnsureShape", x, shape=[None] * rank) if x.type.shape is None else x


def through_api(entry: str, node: Node, *inputs: Any) -> Any:
    (target, *names), ranks = entry.split(), _RANKS.get(node.spec.op, ())
    arguments = [*map(with_rank, inputs, ranks), *inputs[len(ranks) :]]
    return resolve(target)(*arguments, **{x: node.attr(x) for x in names if x in node.spec.attrs})


_OPS = {op: op for op in _SAME.split()} | _RENAMED
_OPS |= {prefix + op: op for op in _UPDATES.split() for prefix in ("", "Resource")}
CONVERTERS.update({theirs: functools.partial(direct, ours) for theirs, ours in _OPS.items()})
CONVERTERS.update({op: functools.partial(through_api, entry) for op, entry in _FUNCTIONS.items()})
