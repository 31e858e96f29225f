"""What a GraphDef has to say of each of TensorFlow's ops that graphflow writes.

A signature is "inputs -> outputs". An input is the attribute that holds its type, or a fixed
dtype. An output is `name:type`, or `name` if the type is T. `T*N` is N tensors of type T, and `*T`
is a list whose types are T. A graph op named here is written as it is, unless it has a rule.
"""

from __future__ import annotations

# The inputs of TensorFlow's Apply ops by graphflow's names, with ? for a sparse one's indices.
UPDATE_INPUTS = {
    "GradientDescent": "var lr grad",
    "Momentum": "var accum lr grad ? momentum",
    "Adam": "var m v beta1_power beta2_power lr beta1 beta2 epsilon grad",
    "Adagrad": "var accum lr grad ?",
    "Adadelta": "var accum accum_update lr rho epsilon grad ?",
    "RMSProp": "var ms mom lr rho momentum epsilon grad ?",
    "CenteredRMSProp": "var mg ms mom lr rho momentum epsilon grad ?",
    "Ftrl": "var accum linear grad ? lr l1 l2 lr_power",
    "FtrlV2": "var accum linear grad ? lr l1 l2 l2_shrinkage lr_power",
    "ProximalGradientDescent": "var lr l1 l2 grad ?",
    "ProximalAdagrad": "var accum lr l1 l2 grad ?",
    "AdagradDA": "var total squares grad ? lr l1 l2 step",
}
_UPDATE_TYPES = {"?": "Tindices", "step": "int64"}
_CANDIDATES = "sampled_candidates:int64 true_expected_count:float32 sampled_expected_count:float32"
_FEATURES = """sparse_indices:int64*num_sparse sparse_values:sparse_types
    sparse_shapes:int64*num_sparse dense_values:Tdense"""

_OPS = {
    # Sources, and ops that pass a tensor on
    "-> output:dtype": "Const Placeholder",
    "dtype -> output:dtype": "PlaceholderWithDefault",
    "->": "NoOp",
    "*T -> output": "IdentityN While",
    "T -> output": """Identity StopGradient EnsureShape CheckNumerics Squeeze L2Loss RandomShuffle
        MaxPool MaxPool3D AvgPool AvgPool3D MatrixInverse MatrixDeterminant Cholesky CountUpTo""",
    "T -> output:out_type": "Shape Size",
    "T -> output:int32": "Rank",
    "index_type T -> output": "Fill",
    "Tidx Tidx Tidx -> output:Tidx": "Range",
    # Elementwise
    "T -> y": """Neg Abs Sign Square Reciprocal Rsqrt Round Rint Digamma Invert Floor Ceil Exp Expm1
        Log Log1p Sqrt Sigmoid Sin Cos Tan Asin Acos Atan Erf Erfc Lgamma Sinh Cosh Tanh Asinh Acosh
        Atanh ZerosLike InvertPermutation DeepCopy""",
    "T -> y:bool": "IsNan IsInf IsFinite",
    "T T -> z": """Add AddV2 Sub Mul RealDiv FloorDiv FloorMod TruncateDiv TruncateMod Pow Maximum
        Minimum SquaredDifference DivNoNan MulNoNan Xdivy Xlogy Atan2 BitwiseAnd BitwiseOr
        BitwiseXor LeftShift RightShift Polygamma Igamma Igammac IgammaGradA""",
    "T T T -> z": "Betainc",
    "T T -> z:bool": "Equal NotEqual Less LessEqual Greater GreaterEqual",
    "bool -> y:bool": "LogicalNot",
    "bool bool -> z:bool": "LogicalAnd LogicalOr",
    "bool T T -> output": "Select SelectV2",
    "SrcT -> y:DstT": "Cast",
    "T -> output:type": "Bitcast",
    "T*N -> sum": "AddN",
    # Layout and indexing
    "T Tshape -> output": "Reshape",
    "T Tdim -> output": "ExpandDims",
    "T Tperm -> y": "Transpose",
    "T Tmultiples -> output": "Tile",
    "T Tpaddings -> output": "Pad MirrorPad",
    "T Tpaddings T -> output": "PadV2",
    "T*N Tidx -> output": "ConcatV2",
    "T*N -> output": "Pack Einsum",
    "T -> output:T*num": "Unpack",
    "int32 T -> output:T*num_split": "Split",
    "T Tlen int32 -> output:T*num_split": "SplitV",
    "T Index Index -> output": "Slice",
    "T Index Index Index -> output": "StridedSlice",
    "Index Index Index Index T -> output": "StridedSliceGrad",
    "Tparams Tindices Taxis -> output:Tparams": "GatherV2",
    "Tparams Tindices -> output:Tparams": "GatherNd",
    "Tindices T Tindices -> output": "ScatterNd",
    "T Tindices T -> output": """TensorScatterUpdate TensorScatterAdd TensorScatterSub
        TensorScatterMin TensorScatterMax""",
    "TI int32 T T -> output": "OneHot",
    "T -> index:int64": "Where",
    "T -> y idx:out_idx": "Unique",
    "T T -> output:out_type": "LowerBound UpperBound",
    "T T -> r0": "BroadcastArgs",
    "T T -> r0 r1": "BroadcastGradientArgs",
    # Reductions
    "T Tidx -> output": "Sum Mean Prod Max Min ReverseV2 BroadcastTo",
    "bool Tidx -> output:bool": "All Any",
    "T Tidx -> output:output_type": "ArgMax ArgMin",
    "T Tidx -> out": "Cumsum Cumprod",
    "T int32 -> values indices:int32": "TopKV2",
    "T Tindices Tnumsegments -> output": """UnsortedSegmentSum UnsortedSegmentProd
        UnsortedSegmentMax UnsortedSegmentMin""",
    # Matrices and networks
    "T T -> product": "MatMul",
    "T T -> output": """BatchMatMulV2 MatrixSolve MatrixTriangularSolve BiasAdd Conv2D Conv3D
        DepthwiseConv2dNative""",
    "T -> sign log_abs_determinant": "LogMatrixDeterminant",
    "T -> e v": "SelfAdjointEigV2",
    "T -> q r": "Qr",
    "T -> s u v": "Svd",
    "Tindices T int64 T -> product": "SparseTensorDenseMatMul",
    "T -> activations": "Relu Relu6 Elu Selu Softplus Softsign LeakyRelu",
    "T T -> backprops": "ReluGrad Relu6Grad LeakyReluGrad",
    "T -> softmax": "Softmax",
    "T -> logsoftmax": "LogSoftmax",
    "T T -> loss backprop": "SoftmaxCrossEntropyWithLogits",
    "T Tlabels -> loss backprop": "SparseSoftmaxCrossEntropyWithLogits",
    "float32 T T -> precision:bool": "InTopKV2",
    "int32 T T -> output": """Conv2DBackpropInput Conv3DBackpropInputV2
        DepthwiseConv2dNativeBackpropInput""",
    "T int32 T -> output": """Conv2DBackpropFilter Conv3DBackpropFilterV2
        DepthwiseConv2dNativeBackpropFilter""",
    "T T T -> output": "MaxPoolGrad MaxPoolGradGrad MaxPool3DGradGrad",
    "TInput TInput T -> output": "MaxPool3DGrad",
    "int32 T -> output": "AvgPoolGrad AvgPool3DGrad",
    "T int64 int32 int32 -> loss gradient": "CTCLoss",
    "int64 T int64 int64 T int64 -> output:float32": "EditDistance",
    # Random numbers
    "T -> output:dtype": "RandomUniform RandomStandardNormal TruncatedNormal",
    "T Tout Tout -> output:Tout": "RandomUniformInt",
    "T int32 -> output:output_dtype": "Multinomial",
    "S T -> output": "RandomGamma",
    "S R -> output:dtype": "RandomPoissonV2",
    f"int64 -> {_CANDIDATES}": """UniformCandidateSampler LogUniformCandidateSampler
        LearnedUnigramCandidateSampler FixedUnigramCandidateSampler""",
    # Variables
    "-> ref:dtype": "VariableV2",
    "dtype -> is_initialized:bool": "IsVariableInitialized",
    "T T -> output_ref": "Assign AssignAdd AssignSub",
    "T Tindices T -> output_ref": """ScatterUpdate ScatterAdd ScatterSub ScatterMul ScatterDiv
        ScatterMin ScatterMax ScatterNdUpdate ScatterNdAdd ScatterNdSub""",
    "T Index Index Index T -> output_ref": "StridedSliceAssign",
    "string string string *dtypes ->": "SaveV2",
    "string string string -> tensors:dtypes": "RestoreV2",
    # Control flow and lists
    "Tcond *Tin -> output:Tout": "If",
    "T bool -> output_false output_true": "Switch RefSwitch",
    "T*N -> output value_index:int32": "Merge",
    "shape_type int32 -> handle:variant": "TensorListReserve EmptyTensorList",
    "variant -> length:int32": "TensorListLength",
    "variant int32 -> output_handle:variant": "TensorListResize",
    "variant element_dtype -> output_handle:variant": "TensorListPushBack",
    "variant int32 int32 -> item:element_dtype": "TensorListGetItem",
    "variant int32 int32 -> values:element_dtype": "TensorListGather",
    "variant int32 element_dtype -> output_handle:variant": "TensorListSetItem",
    "variant element_dtype int32 -> output_handle:variant": "TensorListScatterIntoExistingList",
    "variant shape_type int64 -> tensor:element_dtype lengths:int64": "TensorListConcatV2",
    "element_dtype shape_type int64 -> output_handle:variant": "TensorListSplit",
    # Diagnostics and summaries
    "bool *T ->": "Assert",
    "T *U -> output": "Print",
    "*T -> output:string": "StringFormat",
    "string ->": "PrintV2",
    "string T -> summary:string": "ScalarSummary HistogramSummary ImageSummary",
    "string float32 float32 -> summary:string": "AudioSummaryV2",
    "string T string -> summary:string": "TensorSummaryV2",
    "string*N -> summary:string": "MergeSummary",
    # Strings, images and files
    "T -> output:string": "AsString",
    "string -> output:out_type": "StringToNumber DecodeRaw",
    "string*N -> output:string": "StringJoin",
    "string int32 -> output:string": "ReduceJoin",
    "string -> output:int32": "StringLength",
    "string T T -> output:string": "Substr",
    "string -> output:string": "StringStrip StringLower StringUpper",
    "string string string -> output:string": "RegexReplace",
    "string string -> output:bool": "RegexFullMatch",
    "string -> output:int64": "StringToHashBucketFast",
    "string string -> indices:int64 values:string shape:int64": "StringSplit StringSplitV2",
    "string *OUT_TYPE -> output:OUT_TYPE": "DecodeCSV",
    f"string string string string string *Tdense -> {_FEATURES}": "ParseExampleV2",
    "string -> image:dtype": "DecodeImage",
    "string -> image:uint8": "DecodeJpeg DecodeGif",
    "T -> contents:string": "EncodePng",
    "uint8 -> contents:string": "EncodeJpeg",
    "T T int32 T_threshold T_threshold -> selected_indices:int32": "NonMaxSuppressionV3",
    "string -> contents:string": "ReadFile",
    "string string ->": "WriteFile",
    "string -> filenames:string": "MatchingFiles",
    # Tables, queues and readers
    "-> table_handle:resource": "HashTableV2",
    "resource Tin Tout ->": "LookupTableImportV2",
    "resource Tin Tout -> values:Tout": "LookupTableFindV2",
    "resource -> size:int64": "LookupTableSizeV2",
    "resource -> keys:Tkeys values:Tvalues": "LookupTableExportV2",
    "-> handle:resource": "FIFOQueueV2 PaddingFIFOQueueV2 RandomShuffleQueueV2",
    "resource *Tcomponents ->": "QueueEnqueueV2 QueueEnqueueManyV2",
    "resource -> components:component_types": "QueueDequeueV2",
    "resource int32 -> components:component_types": "QueueDequeueManyV2 QueueDequeueUpToV2",
    "resource ->": "QueueCloseV2 ReaderResetV2",
    "resource -> size:int32": "QueueSizeV2",
    "resource -> is_closed:bool": "QueueIsClosedV2",
    "-> reader_handle:resource": """IdentityReaderV2 WholeFileReaderV2 TextLineReaderV2
        FixedLengthRecordReaderV2 TFRecordReaderV2""",
    "resource resource -> key:string value:string": "ReaderReadV2",
    "resource resource int64 -> keys:string values:string": "ReaderReadUpToV2",
    "resource -> records_produced:int64": "ReaderNumRecordsProducedV2",
    "resource -> units_completed:int64": "ReaderNumWorkUnitsCompletedV2",
    "resource -> state:string": "ReaderSerializeStateV2",
    "resource string ->": "ReaderRestoreStateV2 InitializeTableFromTextFileV2",
}

SIGNATURES = {op: signature for signature, ops in _OPS.items() for op in ops.split()}
for _name, _inputs in UPDATE_INPUTS.items():
    _types = " ".join(_UPDATE_TYPES.get(x, "T") for x in _inputs.split())
    SIGNATURES[f"Apply{_name}"] = f"{_types.replace('Tindices', '')} -> out"
    if "?" in _inputs:
        SIGNATURES[f"SparseApply{_name}"] = f"{_types} -> out"
