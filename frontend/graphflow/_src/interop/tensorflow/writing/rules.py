"""The table from graphflow's ops to TensorFlow's, and the rules for ops on plain tensors.

A rule takes an Emitter, the node's inputs and its attributes, writes at least one op, and gives
the node's outputs.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from graphflow._src.interop.tensorflow.counterparts import (
    AS_CREATED,
    NEUTRAL,
    SAME,
    spelling,
    update_inputs,
)
from graphflow._src.interop.tensorflow.writing.emitter import Emitter, NoForm, Value
from graphflow_format.ir.dtypes import INEXACT, Array, DType, as_dtype, float64, int32, string
from graphflow_format.ir.program import Node, Program
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.composites import DECOMPOSITION
from graphflow_format.ops.linear import split_equation
from graphflow_format.ops.traits import OPTIMIZER_UPDATES
from graphflow_format.ops.unsupported import UNSUPPORTED
from graphflow_format.tensorflow.signatures import signature

Rule = Callable[..., Value | Sequence[Value]]
_R = TypeVar("_R", bound=Rule)


def as_op(op: str, *dropped: str) -> Callable[..., list[Value]]:
    """The rule of an op that differs at most in its name, or in attributes to be dropped."""

    def write(e: Emitter, *inputs: Value | list[Value], **attrs: object) -> list[Value]:
        if attrs.get("shared_name") == e.name and e.name not in e.document.shared:
            del attrs["shared_name"]  # or two imports of the graph would share their state
        theirs = signature(op)
        for name in attrs.keys() & NEUTRAL.keys() - (theirs.kinds.keys() if theirs else set()):
            if attrs.pop(name) != NEUTRAL[name]:
                raise NoForm
        kept = {spelling(op, name): x for name, x in attrs.items() if name not in dropped}
        return e.outputs(op, *inputs, **kept)

    return write


RULES: dict[str, Rule] = {op: as_op(op) for op in SAME} | {
    "DynamicStitch": lambda e, xs: e("DynamicStitch", xs[: len(xs) // 2], xs[len(xs) // 2 :]),
    "NonMaxSuppression": as_op("NonMaxSuppressionV3"),
    "Polygamma": lambda e, order, x: e("Polygamma", order, x, T=x.dtype),
    "ReadVariable": as_op("Identity"),
    "Complex": lambda e, x, y: e("Complex", x, y, Tout=as_dtype(np.result_type(x.dtype.numpy, 1j))),
    **{f"QueueDequeue{x}V2": as_op(f"QueueDequeue{x}V2", "shapes") for x in ("", "Many", "UpTo")},
    **{op: as_op(op, "skipped") for op in ("ReaderReadV2", "ReaderReadUpToV2")},
}


def _is_single(x: Value, *others: Value, data_format: str = "NHWC", **attrs: object) -> bool:
    return x.dtype is not float64 and len(data_format) == 4


# Whether TensorFlow 1.15 has a kernel for a composite, of those for which it has only some.
_HAS_KERNEL: dict[str, Callable[..., bool]] = {
    "LRN": _is_single,
    **{f"FusedBatchNorm{x}{v}": _is_single for x in ("", "Grad") for v in ("", "V2", "V3")},
    # On a CPU these would ignore their dilations.
    **dict.fromkeys(
        (f"DepthwiseConv2dNative{x}" for x in ("", "BackpropInput", "BackpropFilter")),
        lambda *inputs, dilations, **attrs: max(dilations) == 1,
    ),
}


def _in_parts(e: Emitter, program: Program, inputs: list[Value]) -> list[Value]:
    made = [[x] for x in inputs]
    for node in program.nodes[len(inputs) :]:
        found = written_as(e, node, [made[index][output] for index, output in node.inputs])
        made.append(list(map(Value.known_as, found, node.types)))
    return [made[index][output] for index, output in program.outputs]


def written_as(e: Emitter, node: Node, inputs: list[Value]) -> list[Value]:
    """Write TensorFlow's ops for a node, and give its outputs. Raises NoForm."""
    attrs = {name: x for name, x in node.attrs.items() if name != DECOMPOSITION}
    has_kernel = node.op not in _HAS_KERNEL or _HAS_KERNEL[node.op](*inputs, **attrs)
    if node.op not in RULES or not has_kernel:
        if DECOMPOSITION not in node.attrs:
            raise NoForm
        return _in_parts(e, node.attrs[DECOMPOSITION].program, inputs)
    found = RULES[node.op](e, *SCHEMAS[node.op].arrange(inputs), **attrs)
    results = [found] if isinstance(found, Value) else list(found)
    for at, (x, known) in enumerate(zip(results, node.types, strict=False)):
        if known.dtype in INEXACT:  # TensorFlow may have the op in one precision, as RFFT
            results[at] = e.typed(x, known.dtype)
    return results


def rule(op: str) -> Callable[[_R], _R]:
    def register(function: _R) -> _R:
        RULES[op] = function
        return function

    return register


@rule("Const")
def _constant(e: Emitter, value: Array) -> Value:
    return e("Const", value=value, dtype=as_dtype(value.dtype))._replace(constant=value)


@rule(UNSUPPORTED)
def _unknown(
    e: Emitter, inputs: list[Value], original: str, reason: str, Tout: Sequence[DType], **_: object
) -> list[Value]:
    if reason != AS_CREATED:
        raise NoForm
    name = e.add(original, inputs, {}).name
    return [Value(name, i, f":output:{i}", dtype) for i, dtype in enumerate(Tout)]


def _real_part(op: str, e: Emitter, x: Value) -> Value:
    return e(op, x, Tout=as_dtype(np.finfo(x.dtype.numpy).dtype))


RULES.update(
    {op: functools.partial(_real_part, op) for op in ("Real", "Imag", "Angle", "ComplexAbs")}
)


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


def _from_the_front(e: Emitter, order: Value) -> Value:
    """TensorFlow takes no negative axes in a permutation."""
    if (axes := order.constant) is None:
        return e("FloorMod", order, e("Maximum", e.size(order), 1))
    return order if (axes >= 0).all() else e.typed(axes % len(axes), int32)


@rule("Transpose")
def _transpose(e: Emitter, x: Value, order: Value) -> Value:
    return e("Transpose", x, _from_the_front(e, order))


@rule("Untranspose")
def _untranspose(e: Emitter, x: Value, order: Value) -> Value:
    return e("Transpose", x, e("InvertPermutation", _from_the_front(e, order)))


def _flat(e: Emitter, x: Value) -> Value:
    return e("Reshape", x, [-1])


def _numbered(e: Emitter, shape: Value) -> tuple[Value, Value]:
    """The tensor of a shape whose elements count up from zero, and its size."""
    count = e("Prod", shape, 0)
    return e("Reshape", e("Range", 0, count, 1, Tidx=count.dtype), shape), count


@rule("GatherGrad")
def _gather_grad(e: Emitter, gradient: Value, shape: Value, *at: Value, batch_dims: int) -> Value:
    """Gathering from the numbers of the elements tells where each part of the gradient goes."""
    numbers, count = _numbered(e, shape)
    sources = e("GatherV2", numbers, *at, batch_dims=batch_dims)
    return e(
        "Reshape",
        e("UnsortedSegmentSum", *(_flat(e, x) for x in (gradient, sources)), count),
        shape,
    )


# Ops that TensorFlow 1.15 lacks, or has for fewer ranks or operands


@rule("TruncateDiv")
def _truncate_div(e: Emitter, x: Value, y: Value) -> Value:
    """TensorFlow 1.15 does not truncate a quotient of floats."""
    if not x.dtype.is_floating:
        return e("TruncateDiv", x, y)
    exact = e("RealDiv", x, y)
    return e("SelectV2", e("Less", exact, 0), e("Ceil", exact), e("Floor", exact))


@rule("ScatterNd")
def _scatter_nd(e: Emitter, indices: Value, updates: Value, shape: Value) -> Value:
    """TensorFlow wants a list of updates, even if there is just one."""
    if indices.rank in (1, None):
        indices, updates = (e("ExpandDims", x, 0) for x in (indices, updates))
    return e("ScatterNd", indices, updates, shape)


def _scattered(reduction: str, e: Emitter, x: Value, indices: Value, updates: Value) -> Value:
    """Each element is a segment, of its old value and its updates."""
    numbers, count = _numbered(e, shape := e.shape(x))
    data, segments = (
        e("ConcatV2", [_flat(e, part) for part in pair], 0)
        for pair in ((x, updates), (numbers, e("GatherNd", numbers, indices)))
    )
    return e("Reshape", e(reduction, data, segments, count), shape)


for _end in ("Min", "Max"):
    RULES[f"TensorScatter{_end}"] = functools.partial(_scattered, f"UnsortedSegment{_end}")


def _rows(e: Emitter, x: Value) -> Value:
    """A tensor as a matrix, with its last axis kept."""
    sizes = e.shape(x)
    last = e("StridedSlice", sizes, [-1], [0], [1], shrink_axis_mask=1)
    return e("Reshape", x, e("Pack", [e("Prod", _leading(e, sizes), 0), last]))


def _leading(e: Emitter, sizes: Value) -> Value:
    return e("StridedSlice", sizes, [0], [-1], [1])


def _cross_entropy(op: str, e: Emitter, logits: Value, labels: Value) -> list[Value]:
    is_sparse = labels.dtype.is_integer
    if logits.rank == 2 and labels.rank == 2 - is_sparse:
        return e.outputs(op, logits, labels)
    if not is_sparse:
        logits = e("AddV2", logits, e("ZerosLike", labels))
        labels = e("BroadcastTo", labels, e.shape(logits))
    flat = _flat(e, labels) if is_sparse else _rows(e, labels)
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


@rule("MaskedSparseMatMul")
def _masked_product(
    e: Emitter, indices: Value, values: Value, shape: Value, b: Value, kept: Value, **attrs: object
) -> Value:
    at = _flat(e, e("Where", kept))
    entries = (e("GatherV2", x, at, 0) for x in (indices, values))
    return e("SparseTensorDenseMatMul", *entries, shape, b, **attrs)


@rule("StringJoin")
def _join(e: Emitter, inputs: list[Value], separator: str) -> Value:
    """It also stands for the sum of two strings, and only that broadcasts in TensorFlow."""
    if len(inputs) == 2 and not separator and len({x.shape for x in inputs} - {()}) == 2:
        return e("Add", *inputs)
    return e("StringJoin", inputs, separator=separator)


@rule("Betainc")
def _betainc(e: Emitter, *inputs: Value) -> Value:
    sizes = functools.reduce(functools.partial(e, "BroadcastArgs"), map(e.shape, inputs))
    return e("Betainc", *(e("BroadcastTo", x, sizes) for x in inputs))


def _solve(op: str, e: Emitter, matrix: Value, rhs: Value, **attrs: object) -> Value:
    """TensorFlow does not broadcast the batches."""
    if matrix.rank == rhs.rank == 2:
        return e(op, matrix, rhs, **attrs)
    inputs = matrix, rhs
    parts = [e.outputs("SplitV", e.shape(x), [-1, 2], 0, num_split=2) for x in inputs]
    batch = e("BroadcastArgs", *(leading for leading, _ in parts))
    sizes = (e("ConcatV2", [batch, last], 0) for _, last in parts)
    return e(op, *map(functools.partial(e, "BroadcastTo"), inputs, sizes), **attrs)


RULES.update({op: functools.partial(_solve, op) for op in ("MatrixSolve", "MatrixTriangularSolve")})


@rule("Einsum")
def _einsum(e: Emitter, inputs: list[Value], equation: str) -> Value:
    subscripts, output = split_equation(equation, len(inputs))
    while len(inputs) > 2:
        pair, later = "".join(subscripts[:2]), "".join(subscripts[2:]) + output
        letters = (x for x in dict.fromkeys(pair) if x.isalpha() and x in later)
        kept = ("..." if "..." in pair else "") + "".join(letters)
        product = e("Einsum", inputs[:2], equation=f"{','.join(subscripts[:2])}->{kept}")
        inputs, subscripts = [product, *inputs[2:]], [kept, *subscripts[2:]]
    return e("Einsum", inputs, equation=f"{','.join(subscripts)}->{output}")


# Variables


@rule("InitializedValue")
def _initialized_value(e: Emitter, ref: Value, initial_value: Value) -> Value:
    ready = e("IsVariableInitialized", ref)
    current = e("Identity", e.outputs("RefSwitch", ref, ready)[1])
    return e("Merge", [e("Switch", initial_value, ready), current])


@rule("Increment")
def _increment(e: Emitter, ref: Value, limit: int) -> Value:
    return e("AddV2", e("CountUpTo", ref, limit=limit), 1)


def _update(op: str, e: Emitter, *inputs: Value, **attrs: object) -> Value:
    named = dict(zip(SCHEMAS[op].inputs, inputs, strict=True))
    if "indices" in named:
        # TensorFlow would update a repeated row several times, and not once by the sum.
        rows, groups = e.outputs("Unique", named["indices"], out_idx=int32)
        totals = e("UnsortedSegmentSum", named["grad"], groups, e.size(rows))
        named.update(indices=rows, grad=totals)
    op = op.replace("Ftrl", "FtrlV2")
    return e(op, *(named[name] for name in update_inputs(op)), **attrs)


RULES.update({op: functools.partial(_update, op) for op in OPTIMIZER_UPDATES})


# Diagnostics and samplers


@rule("Assert")
def _assert(e: Emitter, condition: Value, data: list[Value], **attrs: int) -> list[Value]:
    if condition.shape != ():
        condition = e("All", _flat(e, condition), 0)
    return e.outputs("Assert", condition, data or [condition], **attrs)


@rule("Require")
def _require(e: Emitter, condition: Value, message: str) -> list[Value]:
    return _assert(e, condition, [e.typed(message.encode(), string)])


@rule("Print")
def _print(e: Emitter, data: list[Value], **attrs: object) -> Value:
    return e("Print", 0, data, **attrs)


@rule("PrintV2")
def _print_v2(e: Emitter, data: list[Value], output_stream: str, summarize: int) -> list[Value]:
    parts = [
        x if x.dtype is string and x.rank == 0 else e("StringFormat", [x], summarize=summarize)
        for x in data
    ]
    text = e("StringJoin", parts or [e.typed(b"", string)])
    return e.outputs("PrintV2", text, output_stream=output_stream, end="")


@rule("FixedUnigramCandidateSampler")
def _unigram_sampler(e: Emitter, classes: Value, weights: Array, **attrs: object) -> list[Value]:
    if len(weights) != attrs["range_max"]:  # one shard of them
        raise NoForm
    unigrams = weights.astype(float).tolist()
    return e.outputs("FixedUnigramCandidateSampler", classes, unigrams=unigrams, **attrs)
