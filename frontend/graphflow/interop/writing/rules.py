"""The table from graphflow's ops to TensorFlow's, and the rules for ops on plain tensors.

A rule takes an Emitter, the node's inputs and its attributes, writes at least one op, and gives
the node's outputs.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from graphflow.interop.writing.emitter import Emitter, NoForm, Value
from graphflow.interop.writing.signatures import SIGNATURES, UPDATE_INPUTS
from graphflow_format.dtypes import Array, DType, as_dtype, int32, string
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.linear import split_equation

Rule = Callable[..., Any]


def _as(op: str, **renamed: str | None) -> Rule:
    """The rule of an op that differs in its name, or in attributes to be renamed or dropped."""

    def write(e: Emitter, *inputs: Any, **attrs: Any) -> list[Value]:
        if attrs.get("shared_name") == e.name and e.name not in e.document.shared:
            del attrs["shared_name"]  # or two imports of the graph would share their state
        kept = {new: x for old, x in attrs.items() if (new := renamed.get(old, old))}
        return e.outputs(op, *inputs, **kept)

    return write


RULES: dict[str, Rule] = {op: _as(op) for op in SIGNATURES.keys() & SCHEMAS.keys()} | {
    "BatchMatMulV2": _as("BatchMatMulV2", transpose_a="adj_x", transpose_b="adj_y"),
    "Cast": _as("Cast", dtype="DstT"),
    "ImageSummary": _as("ImageSummary", max_outputs="max_images"),
    "LookupTableExportV2": _as("LookupTableExportV2", key_dtype="Tkeys", value_dtype="Tvalues"),
    "NonMaxSuppression": _as("NonMaxSuppressionV3"),
    "RandomGamma": _as("RandomGamma", dtype="T"),
    "Polygamma": lambda e, order, x: e("Polygamma", order, x, T=x.dtype),
    "Range": _as("Range", dtype="Tidx"),
    "ReadVariable": _as("Identity"),
    **{f"QueueDequeue{x}V2": _as(f"QueueDequeue{x}V2", shapes=None) for x in ("", "Many", "UpTo")},
    **{op: _as(op, skipped=None) for op in ("ReaderReadV2", "ReaderReadUpToV2")},
}


def rule(op: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES[op] = function
        return function

    return register


@rule("Const")
def _constant(e: Emitter, value: Array) -> Value:
    return e("Const", value=value, dtype=as_dtype(value.dtype))


# What gradients are made of


@rule("SumTo")
def _sum_to(e: Emitter, x: Value, shape: Value) -> Value:
    _, axes = e.outputs("BroadcastGradientArgs", e.shape(x), shape)
    return e("Reshape", e("Sum", x, axes), shape)


@rule("Unreduce")
def _unreduce(e: Emitter, x: Value, shape: Value, axis: Value) -> Value:
    rank = e.size(shape)
    axes = e("FloorMod", e("Reshape", e.typed(axis, int32), [-1, 1]), rank)
    reduced = e("Any", e("Equal", axes, e("Range", 0, rank, 1)), 0)
    return e("BroadcastTo", e("Reshape", x, e("SelectV2", reduced, 1, shape)), shape)


@rule("Untranspose")
def _untranspose(e: Emitter, x: Value, order: Value) -> Value:
    return e("Transpose", x, e("InvertPermutation", e("FloorMod", order, e.size(order))))


@rule("GatherGrad")
def _gather_grad(e: Emitter, gradient: Value, shape: Value, *at: Value, batch_dims: int) -> Value:
    """Gathering from the numbers of the elements tells where each part of the gradient goes."""
    count = e("Prod", shape, 0)
    numbers = e("Reshape", e("Range", 0, count, 1, Tidx=count.dtype), shape)
    sources = e("GatherV2", numbers, *at, batch_dims=batch_dims)
    return e("Reshape", e("UnsortedSegmentSum", gradient, sources, count), shape)


# Ops that TensorFlow has for fewer ranks or operands


def _rows(e: Emitter, x: Value) -> Value:
    """A tensor as a matrix, with its last axis kept."""
    sizes = e.shape(x)
    last = e("StridedSlice", sizes, [-1], [0], [1], shrink_axis_mask=1)
    return e("Reshape", x, e("Pack", [e("Prod", _leading(e, sizes), 0), last]))


def _leading(e: Emitter, sizes: Value) -> Value:
    return e("StridedSlice", sizes, [0], [-1], [1])


def _cross_entropy(op: str, e: Emitter, logits: Value, labels: Value) -> list[Value]:
    is_sparse = op.startswith("Sparse")
    if logits.rank == 2 and labels.rank == 2 - is_sparse:
        return e.outputs(op, logits, labels)
    if not is_sparse:
        logits = e("AddV2", logits, e("ZerosLike", labels))
        labels = e("BroadcastTo", labels, e.shape(logits))
    flat = e("Reshape", labels, [-1]) if is_sparse else _rows(e, labels)
    loss, slope = e.outputs(op, _rows(e, logits), flat)
    sizes = e.shape(logits)
    return [e("Reshape", loss, _leading(e, sizes)), e("Reshape", slope, sizes)]


for _op in ("SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"):
    RULES[_op] = functools.partial(_cross_entropy, _op)


@rule("SearchSorted")
def _search_sorted(e: Emitter, rows: Value, values: Value, side: str, out_type: DType) -> Value:
    op = "LowerBound" if side == "left" else "UpperBound"
    found = e(op, _rows(e, rows), _rows(e, values), out_type=out_type)
    return e("Reshape", found, e.shape(values))


@rule("Betainc")
def _betainc(e: Emitter, *inputs: Value) -> Value:
    sizes = functools.reduce(functools.partial(e, "BroadcastArgs"), map(e.shape, inputs))
    return e("Betainc", *(e("BroadcastTo", x, sizes) for x in inputs))


@rule("MatrixSolve")
def _solve(e: Emitter, *inputs: Value) -> Value:
    parts = [e.outputs("SplitV", e.shape(x), [-1, 2], 0, num_split=2) for x in inputs]
    batch = e("BroadcastArgs", *(leading for leading, _ in parts))
    sizes = (e("ConcatV2", [batch, matrix], 0) for _, matrix in parts)
    return e("MatrixSolve", *map(functools.partial(e, "BroadcastTo"), inputs, sizes))


@rule("Einsum")
def _einsum(e: Emitter, inputs: list[Value], equation: str) -> Value:
    subscripts, output = split_equation(equation, len(inputs))
    while len(inputs) > 2:
        pair, later = "".join(subscripts[:2]), "".join(subscripts[2:]) + output
        letters = (x for x in dict.fromkeys(pair) if x.isalpha() and x in later)
        kept = "..." * ("..." in pair) + "".join(letters)
        product = e("Einsum", inputs[:2], equation=f"{','.join(subscripts[:2])}->{kept}")
        inputs, subscripts = [product, *inputs[2:]], [kept, *subscripts[2:]]
    return e("Einsum", inputs, equation=f"{','.join(subscripts)}->{output}")


def _unpadded(op: str, e: Emitter, *inputs: Value, explicit_paddings: Any, **attrs: Any) -> Value:
    if explicit_paddings:
        raise NoForm
    return e(op, *inputs, **attrs)


for _op in ("Conv3D", "AvgPool", "AvgPoolGrad", "AvgPool3D", "AvgPool3DGrad", "MaxPool3D",
            "MaxPool3DGrad", "MaxPoolGradGrad", "MaxPool3DGradGrad"):  # fmt: skip
    RULES[_op] = functools.partial(_unpadded, _op)
for _op in ("Conv3DBackpropInput", "Conv3DBackpropFilter"):
    RULES[_op] = functools.partial(_unpadded, f"{_op}V2")


# Variables


@rule("InitializedValue")
def _initialized_value(e: Emitter, ref: Value, initial_value: Value) -> Value:
    ready = e("IsVariableInitialized", ref)
    current = e("Identity", e.outputs("RefSwitch", ref, ready)[1])
    return e("Merge", [e("Switch", initial_value, ready), current])


@rule("Increment")
def _increment(e: Emitter, ref: Value, limit: int) -> Value:
    return e("AddV2", e("CountUpTo", ref, limit=limit), 1)


def _update(op: str, e: Emitter, *inputs: Value, **attrs: Any) -> Value:
    named = dict(zip(SCHEMAS[op].inputs, inputs, strict=True))
    if "indices" in named:
        # TensorFlow would update a repeated row several times, and not once by the sum.
        rows, groups = e.outputs("Unique", named["indices"], out_idx=int32)
        totals = e("UnsortedSegmentSum", named["grad"], groups, e.size(rows))
        named.update(indices=rows, grad=totals)
    op = op.replace("Ftrl", "FtrlV2")
    order = UPDATE_INPUTS[op.partition("Apply")[2]].replace("?", "indices").split()
    return e(op, *(named[name] for name in order if name in named), **attrs)


RULES.update({op: functools.partial(_update, op) for op in SCHEMAS if "Apply" in op})


# Diagnostics, samplers, records and images


@rule("Assert")
def _assert(e: Emitter, condition: Value, data: list[Value], **attrs: int) -> list[Value]:
    if condition.shape != ():
        condition = e("All", e("Reshape", condition, [-1]), 0)
    return e.outputs("Assert", condition, data or [condition], **attrs)


@rule("Require")
def _require(e: Emitter, condition: Value, message: str) -> Any:
    return _assert(e, condition, [e.typed(message.encode(), string)])


@rule("Print")
def _print(e: Emitter, data: list[Value], **attrs: Any) -> Value:
    return e("Print", 0, data, **attrs)


@rule("PrintV2")
def _print_v2(e: Emitter, data: list[Value], output_stream: str, summarize: int) -> list[Value]:
    parts = [
        x if x.dtype is string and x.rank == 0 else e("StringFormat", [x], summarize=summarize)
        for x in data
    ]
    text = e("StringJoin", parts)
    return e.outputs("PrintV2", text, output_stream=output_stream, end="")


@rule("FixedUnigramCandidateSampler")
def _unigram_sampler(e: Emitter, classes: Value, weights: Array, **attrs: Any) -> list[Value]:
    if len(weights) != attrs["range_max"]:  # one shard of them
        raise NoForm
    unigrams = weights.astype(float).tolist()
    return e.outputs("FixedUnigramCandidateSampler", classes, unigrams=unigrams, **attrs)


@rule("ParseExample")
def _parse_example(
    e: Emitter, serialized: Value, keys: Value, defaults: list[Value], **attrs: Any
) -> list[Value]:
    count = len(attrs["sparse_types"])
    sparse, dense = e.outputs("SplitV", keys, [count, len(defaults)], 0, num_split=2)
    attrs |= {"num_sparse": count, "ragged_value_types": (), "ragged_split_types": ()}
    return e.outputs("ParseExampleV2", serialized, [], sparse, dense, [], defaults, **attrs)


@rule("DecodeImage")
def _decode_image(
    e: Emitter,
    contents: Value,
    channels: int,
    frames: str,
    dtype: DType,
    ratio: int,
    rough: bool,
    truncated: bool,
) -> Value:
    if frames == "all":
        return e("DecodeGif", contents)
    if ratio > 1 or rough or truncated:
        method = "INTEGER_FAST" if rough else "INTEGER_ACCURATE"
        options = {"ratio": ratio, "dct_method": method, "try_recover_truncated": truncated}
        return e("DecodeJpeg", contents, channels=channels, **options)
    animated = frames == "of a gif"
    return e("DecodeImage", contents, channels=channels, dtype=dtype, expand_animations=animated)


@rule("EncodeJpeg")
def _encode_jpeg(
    e: Emitter, image: Value, optimize: bool, subsampling: str, dpi: Any, xmp: str, **attrs: Any
) -> Value:
    attrs |= dict(zip(("x_density", "y_density"), dpi, strict=True))
    attrs |= {"chroma_downsampling": subsampling == "4:2:0", "xmp_metadata": xmp}
    return e("EncodeJpeg", image, optimize_size=optimize, **attrs)
