"""Samples of the ops that make, reshape, join, pad and slice tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphflow_backends.conformance.samples import Draw, sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import ANY, FLOATS, INDICES, Array, DType, int32, int64, string
from graphflow_format.ir.program import Attrs
from graphflow_format.ops.slicing import MASKS


def _same(x: Array) -> Array:
    return x


def _zero(x: Array) -> Array:
    return np.array(b"" if x.dtype.hasobject else 0, x.dtype)


def _constant(dtype: DType) -> Array:
    return Draw(dtype, "Const")(2, 3)


for _dtype in sorted(ANY, key=str):
    sample("Const", _constant(_dtype).copy, lambda d: [], dtypes=[_dtype], value=_constant)
sample("NoOp", list, lambda d: [])
sample("Identity", _same, lambda d: [d(2, 3)], lambda d: [d()], lambda d: [d(0)])
sample("IdentityN", lambda *xs: xs, lambda d: [d(2), d()], dtypes=ANY)
sample("StopGradient", _same, lambda d: [d(3)], wrt=())
sample("PlaceholderWithDefault", _same, lambda d: [d(3)], shape=(3,))
sample("EnsureShape", _same, lambda d: [d(2, 3)], shape=(None, 3))
sample("EnsureShape", InvalidArgumentError, lambda d: [d(2, 2)], shape=(None, 3))
sample(
    "Shape",
    lambda x: np.array(x.shape),
    lambda d: [d(2, 0, 3)],
    lambda d: [d()],
    out_type=int32,
    out=(int32,),
)
sample("Size", np.size, lambda d: [d(2, 3)], lambda d: [d()], out_type=int64, out=(int64,))
sample("Rank", np.ndim, lambda d: [d(2, 3)], lambda d: [d()], out=(int32,))
sample(
    "Fill",
    lambda dims, x: np.broadcast_to(x, dims),
    lambda d: [[2, 3], d()],
    lambda d: [[], d()],
    lambda d: [[0], d()],
)
sample("Fill", InvalidArgumentError, lambda d: [[-1], d()])
sample(
    "ZerosLike", lambda x: np.broadcast_to(_zero(x), x.shape), lambda d: [d(2, 3)], lambda d: [d()]
)
sample(
    "Range",
    np.arange,
    lambda d: [d.of(2), d.of(9), d.of(3)],
    lambda d: [d.of(3), d.of(-2), d.of(-2)],
    lambda d: [d.of(1), d.of(1), d.of(1)],
    dtypes=FLOATS | INDICES,
    dtype=_same,
    wrt=(),
)
sample("Range", InvalidArgumentError, lambda d: [d.of(5), d.of(2), d.of(1)], dtype=_same)

sample(
    "Reshape",
    np.reshape,
    lambda d: [d(2, 3, 2), [3, -1]],
    lambda d: [d(1, 1), []],
    lambda d: [d(0, 2), [-1, 4]],
)
sample("Reshape", InvalidArgumentError, lambda d: [d(2, 3), [4, -1]])
sample("ExpandDims", np.expand_dims, lambda d: [d(2, 3), -2], lambda d: [d(), 0])
sample("Squeeze", np.squeeze, lambda d: [d(1, 2, 1)], lambda d: [d(1)], squeeze_dims=())
sample("Squeeze", lambda x: x[..., 0], lambda d: [d(1, 2, 1)], squeeze_dims=(-1,))
sample(
    "Transpose",
    np.transpose,
    lambda d: [d(2, 3, 4), [1, 2, 0]],
    lambda d: [d(0, 2), [1, 0]],
    lambda d: [d(), []],
)
sample("Untranspose", lambda x, order: x.transpose(2, 0, 1), lambda d: [d(2, 3, 4), [1, 2, 0]])
sample(
    "ReverseV2",
    np.flip,
    lambda d: [d(2, 3, 2), [0, -2]],
    lambda d: [d(2), []],
    lambda d: [d(0, 2), [1]],
)
sample("BroadcastTo", np.broadcast_to, lambda d: [d(2, 1), [3, 2, 2]], lambda d: [d(), [0, 2]])
sample("BroadcastTo", InvalidArgumentError, lambda d: [d(2), [1]])
sample(
    "Tile", np.tile, lambda d: [d(2, 3), [2, 2]], lambda d: [d(2, 1), [0, 3]], lambda d: [d(), []]
)

sample(
    "ConcatV2",
    lambda *inputs: np.concatenate(inputs[:-1], inputs[-1]),
    lambda d: [d(2, 1), d(2, 3), d(2, 0), -1],
    lambda d: [d(1, 2), d(2, 2), 0],
    lambda d: [d(0), d(0), 0],
)
sample(
    "Pack",
    lambda *xs: np.stack(xs, -1),
    lambda d: [d(2, 3), d(2, 3)],
    lambda d: [d(), d(), d()],
    axis=-1,
)
sample(
    "Unpack", lambda x: [x[:, 0], x[:, 1]], lambda d: [d(3, 2)], lambda d: [d(0, 2)], num=2, axis=1
)
sample(
    "Split",
    lambda axis, x: np.split(x, 2, axis),
    lambda d: [-1, d(2, 4)],
    lambda d: [0, d(0, 2)],
    num_split=2,
)
sample("Split", InvalidArgumentError, lambda d: [0, d(3)], num_split=2)
sample(
    "SplitV",
    lambda x, sizes, axis: np.split(x, [1, 1], axis),
    lambda d: [d(2, 4), [1, 0, -1], 1],
    num_split=3,
)


def _pad(x: Array, paddings: list[list[int]], value: Array) -> Array:
    out = np.array(np.broadcast_to(value, np.add(x.shape, np.sum(paddings, 1))))
    out[
        tuple(
            slice(before, before + size)
            for (before, _), size in zip(paddings, x.shape, strict=True)
        )
    ] = x
    return out


_WIDTHS = [[1, 0], [2, 1]]
sample(
    "Pad",
    lambda x, paddings: _pad(x, paddings, _zero(x)),
    lambda d: [d(2, 3), _WIDTHS],
    lambda d: [d(0, 1), _WIDTHS],
)
sample("PadV2", _pad, lambda d: [d(2, 3), _WIDTHS, d()])
sample(
    "MirrorPad",
    lambda x, widths: np.pad(x, widths, "reflect"),
    lambda d: [d(2, 3), _WIDTHS],
    mode="REFLECT",
)
sample(
    "MirrorPad",
    lambda x, widths: np.pad(x, widths, "symmetric"),
    lambda d: [d(1, 2), _WIDTHS],
    mode="SYMMETRIC",
)
sample("MirrorPad", InvalidArgumentError, lambda d: [d(1, 2), _WIDTHS], mode="REFLECT")

sample(
    "Slice",
    lambda x, begin, size: x[1:, 1:3],
    lambda d: [d(3, 4), [1, 1], [-1, 2]],
    lambda d: [d(1, 3), [1, 1], [0, 2]],
)
sample("Slice", InvalidArgumentError, lambda d: [d(3), [1], [3]])


_UNSET: Attrs = dict.fromkeys(MASKS[:-1], 0)


def _slicing(key: Any, bounds: list[list[int]], **masks: int) -> None:
    attrs: Attrs = dict.fromkeys(MASKS, 0) | masks
    shape = (3, 4, 2)
    part = np.empty(shape)[key].shape

    def place(whole: Array, values: Array) -> Array:
        whole[key] = values
        return whole

    sample("StridedSlice", lambda x, *_: x[key], lambda d: [d(*shape), *bounds], **attrs)
    sample(
        "StridedSliceGrad",
        lambda *inputs: place(np.zeros(shape), inputs[-1]),
        lambda d: [shape, *bounds, d(*part)],
        **attrs,
    )
    sample(
        "StridedSliceAssign",
        lambda x, *inputs: place(x, inputs[-1]),
        lambda d: [d(*shape), *bounds, d(*part)],
        dtypes=None if masks else ANY - {string},
        **attrs,
    )


_slicing(np.s_[1:9, 3:0:-2], [[1, 3], [9, 0], [1, -2]])
_slicing(
    np.s_[None, ..., -1],
    [[0, 0, -1], [0, 0, 0], [1, 1, 1]],
    new_axis_mask=1,
    ellipsis_mask=2,
    shrink_axis_mask=4,
)
_slicing(np.s_[::-1, :2], [[0, 0], [0, 2], [-1, 1]], begin_mask=3, end_mask=1)
_slicing(np.s_[2:1], [[2], [1], [1]], begin_mask=0)
sample(
    "StridedSlice",
    InvalidArgumentError,
    lambda d: [d(3), [3], [4], [1]],
    shrink_axis_mask=1,
    **_UNSET,
)
