"""Ops that stand for a whole layer, or that tools put in a graph to prepare it for inference."""

from __future__ import annotations

from graphflow._src.core.build import apply
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.importing.converters.direct import direct, with_rank
from graphflow._src.interop.tensorflow.importing.table import Converted, Node, converts
from graphflow._src.namespaces.stubs import resolve
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.functional import scan


@converts("FusedPadConv2D")
def _padded_conv(node: Node, x: Tensor, paddings: Tensor, kernel: Tensor) -> Operation:
    return direct("Conv2D", node, apply("MirrorPad", x, paddings, mode=node.attr("mode")), kernel)


@converts("FusedResizeAndPadConv2D")
def _resized_conv(node: Node, x: Tensor, size: Tensor, *rest: Tensor) -> Converted:
    corners = node.attr("resize_align_corners")
    resized = resolve("image.resize_bilinear")(with_rank(x, 4), with_rank(size, 1), corners)
    return _padded_conv(node, resized, *rest)


@converts("GRUBlockCell")
def _gru_cell(node: Node, x: Tensor, h: Tensor, *weights: Tensor) -> list[Tensor]:
    of_gates, of_candidate, gate_bias, candidate_bias = weights
    r, u = arrays.split(m.sigmoid(arrays.concat([x, h], 1) @ of_gates + gate_bias), 2, 1)
    c = m.tanh(arrays.concat([x, h * r], 1) @ of_candidate + candidate_bias)
    return [r, u, c, u * (h - c) + c]


@converts("LSTMBlockCell")
def _lstm_cell(node: Node, x: Tensor, c: Tensor, h: Tensor, *weights: Tensor) -> list[Tensor]:
    kernel, *peepholes, bias = weights
    is_second = node.spec.op == "BlockLSTMV2"
    i, j, f, o = arrays.split(arrays.concat([x, h], 1) @ kernel + bias, 4, 1)
    j, f = (f, j) if is_second else (j, f + node.attr("forget_bias", 1.0))
    at_i, at_f, at_o = peepholes if node.attr("use_peephole") else (0.0, 0.0, 0.0)
    i, j, f = m.sigmoid(i + c * at_i), m.tanh(j), m.sigmoid(f + c * at_f)
    c = i * j + c * f
    if (limit := node.attr("cell_clip")) > 0:
        c = m.minimum(m.maximum(c, -limit), limit)
    o, squashed = m.sigmoid(o + c * at_o), m.tanh(c)
    return [i, c, f, o, j, squashed, squashed * o]


@converts("BlockLSTM BlockLSTMV2")
def _lstm(
    node: Node, length: Tensor, xs: Tensor, c: Tensor, h: Tensor, *weights: Tensor
) -> Converted:
    def step(last: list[Tensor], x: Tensor) -> list[Tensor]:
        results = _lstm_cell(node, x, last[1], last[-1], *weights)
        return [apply("EnsureShape", y, shape=c.shape) for y in results]

    start = [*[c] * 6, apply("EnsureShape", h, shape=c.shape)]
    rest = arrays.shape(xs)[0] - m.cast(length, "int32")
    outputs = scan(step, with_rank(xs, 3)[:length], start)
    return [arrays.pad(y, [[0, rest], [0, 0], [0, 0]]) for y in outputs]
