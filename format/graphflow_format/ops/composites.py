"""Composite ops: each is one op in TensorFlow, and is computed here by several.

Its node carries those as a Decomposition, made for the types of the node's inputs. The planner
and the exporters put them in its place, so a composite needs no expansion of its own.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import ANY, FLOATS, INDICES, NUMBERS, REALS, float32, int32
from graphflow_format.ir.program import Program, Ref
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.schema import SCHEMAS, AttrKind, Input, Kind, Schema, many, own, same

DECOMPOSITION = "decomposition"  # the attribute that holds it


@dataclass(frozen=True, eq=False)
class Decomposition:
    """A program with no state and no control flow. Its names are its own, so nodes can share it."""

    program: Program

    def result_types(self, inputs: Sequence[TensorType]) -> list[TensorType]:
        program = self.program
        declared = list(map(program.type_of, program.inputs))
        if list(inputs) == declared:
            return list(map(program.type_of, program.outputs))
        if [x.dtype for x in inputs] != [x.dtype for x in declared]:
            raise TypeError("Its decomposition is for other inputs")
        given = {
            ref: x._replace(shape=shapes.merge(x.shape, y.shape))
            for ref, x, y in zip(program.inputs, inputs, declared, strict=True)
        }
        types = [outputs for _, outputs in specialized(program, given)]
        return [types[index][output] for index, output in program.outputs]


def specialized(
    program: Program, given: Mapping[Ref, TensorType]
) -> Iterator[tuple[list[TensorType], Sequence[TensorType]]]:
    """The input and output types of each node, if some Placeholders have the `given` types."""
    fed = {index: [x] for (index, _), x in given.items()}
    types: list[Sequence[TensorType]] = []
    for index, node in enumerate(program.nodes):
        inputs, outputs = [types[source][output] for source, output in node.inputs], node.types
        with contextlib.suppress(ValueError):  # a run reports an op that cannot take them
            inferred = fed.get(index) or SCHEMAS[node.op].infer(inputs, node.attrs)
            outputs = tuple(
                new._replace(shape=shapes.merge(new.shape, old.shape))
                for new, old in zip(inferred, node.types, strict=True)
            )
        types.append(outputs)
        yield inputs, outputs


def _result_types(
    *inputs: TensorType | list[TensorType], decomposition: Decomposition, **attrs: object
) -> list[TensorType]:
    flat = [y for x in inputs for y in (x if isinstance(x, list) else [x])]
    return decomposition.result_types(flat)


def _composite(names: str, inputs: dict[str, Input], **attrs: AttrKind) -> None:
    for name in names.split():
        Schema(name, inputs, _result_types, attrs=attrs, since=2, composite=True)


_INT32, _FLOAT32 = frozenset({int32}), frozenset({float32})
_LAYOUT, _PADDING = ("NHWC", "NCHW"), ("SAME", "VALID")
_IMAGES = same(FLOATS, 4)

# Networks

_composite(
    "LRN",
    {"input": _IMAGES},
    depth_radius=Kind.INT,
    bias=Kind.FLOAT,
    alpha=Kind.FLOAT,
    beta=Kind.FLOAT,
)

_CHANNELS = own(FLOATS, 1)
_BATCH_NORM: dict[str, AttrKind] = {
    "epsilon": Kind.FLOAT,
    "data_format": (*_LAYOUT, "NDHWC", "NCDHW"),
    "is_training": Kind.BOOL,
}
_composite(
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
    {"x": same(FLOATS, 4, 5)} | dict.fromkeys(("scale", "offset", "mean", "variance"), _CHANNELS),
    **_BATCH_NORM,
)
_SLOPES = dict.fromkeys(("y_backprop", "x"), same(FLOATS, 4, 5)) | dict.fromkeys(
    ("scale", "reserve_space_1", "reserve_space_2"), _CHANNELS
)
_composite("FusedBatchNormGrad FusedBatchNormGradV2", _SLOPES, **_BATCH_NORM)
_composite("FusedBatchNormGradV3", _SLOPES | {"reserve_space_3": own(FLOATS)}, **_BATCH_NORM)

_DEPTHWISE: dict[str, AttrKind] = {
    "strides": Kind.INTS,
    "padding": (*_PADDING, "EXPLICIT"),
    "explicit_paddings": Kind.INTS,
    "data_format": _LAYOUT,
    "dilations": Kind.INTS,
}
_SIZES = own(INDICES, 1)
_composite("DepthwiseConv2dNative", {"input": _IMAGES, "filter": _IMAGES}, **_DEPTHWISE)
_composite(
    "DepthwiseConv2dNativeBackpropInput",
    {"input_sizes": _SIZES, "filter": _IMAGES, "out_backprop": _IMAGES},
    **_DEPTHWISE,
)
_composite(
    "DepthwiseConv2dNativeBackpropFilter",
    {"input": _IMAGES, "filter_sizes": _SIZES, "out_backprop": _IMAGES},
    **_DEPTHWISE,
)

_STEPS: dict[str, AttrKind] = {"strides": Kind.INTS, "padding": _PADDING}
_composite(
    "Dilation2D", {"input": same(REALS, 4), "filter": same(REALS, 3)}, rates=Kind.INTS, **_STEPS
)
_composite(
    "MaxPoolWithArgmax",
    {"input": same(NUMBERS, 4)},
    ksize=Kind.INTS,
    Targmax=Kind.DTYPE,
    include_batch_in_index=Kind.BOOL,
    **_STEPS,
)

# Images

_RESIZED = {"images": own(REALS, 4), "size": own(_INT32, 1)}
_composite(
    "ResizeBilinear ResizeBicubic ResizeNearestNeighbor",
    _RESIZED,
    align_corners=Kind.BOOL,
    half_pixel_centers=Kind.BOOL,
)
_composite("ResizeArea", _RESIZED, align_corners=Kind.BOOL)
_composite(
    "CropAndResize",
    {
        "image": own(REALS, 4),
        "boxes": own(_FLOAT32, 2),
        "box_ind": own(_INT32, 1),
        "crop_size": own(INDICES, 1),
    },
    method=("bilinear", "nearest"),
    extrapolation_value=Kind.FLOAT,
)

# Blocks and patches

_composite(
    "DepthToSpace SpaceToDepth", {"input": same(ANY, 4)}, block_size=Kind.INT, data_format=_LAYOUT
)
_BLOCKS = {"input": same(ANY), "block_shape": own(INDICES, 1)}
_composite("SpaceToBatchND", _BLOCKS | {"paddings": own(INDICES, 2)})
_composite("BatchToSpaceND", _BLOCKS | {"crops": own(INDICES, 2)})
_composite(
    "ExtractImagePatches", {"images": same(ANY, 4)}, ksizes=Kind.INTS, rates=Kind.INTS, **_STEPS
)
_composite("ExtractVolumePatches", {"input": same(ANY, 5)}, ksizes=Kind.INTS, **_STEPS)

# Matrices

_composite("Diag MatrixDiag", {"diagonal": same(ANY)})
_composite("DiagPart MatrixDiagPart", {"input": same(ANY)})
_composite("MatrixSetDiag", {"input": same(ANY), "diagonal": same(ANY)})
_composite(
    "MatrixBandPart",
    {"input": same(ANY), "num_lower": own(INDICES, 0), "num_upper": own(INDICES, 0)},
)
_composite("Cross", {"a": same(REALS), "b": same(REALS)})

# Sequences and segments

_composite("Roll", {"input": same(ANY), "shift": own(INDICES, 0, 1), "axis": own(INDICES, 0, 1)})
_composite(
    "ReverseSequence",
    {"input": same(ANY), "seq_lengths": own(INDICES, 1)},
    seq_dim=Kind.INT,
    batch_dim=Kind.INT,
)
_composite(
    "DynamicPartition", {"data": same(ANY), "partitions": own(INDICES)}, num_partitions=Kind.INT
)
# The indices, and then as many tensors of data.
_composite("DynamicStitch", {"inputs": many(ANY, shared=False)})
_composite("UniqueWithCounts", {"x": same(ANY, 1)}, out_idx=Kind.DTYPE)
_composite("ListDiff", {"x": same(ANY, 1), "y": same(ANY, 1)}, out_idx=Kind.DTYPE)
_composite(
    "SegmentSum SegmentProd SegmentMax SegmentMin SegmentMean",
    {"data": same(NUMBERS), "segment_ids": own(INDICES, 1)},
)
