"""Weights that are stored as small integers, and rounding that imitates them."""

from __future__ import annotations

from graphflow._src.core.build import constant
from graphflow._src.core.tensor import Tensor
from graphflow._src.interop.tensorflow.importing.converters.direct import known, known_rank
from graphflow._src.interop.tensorflow.importing.table import Node, Refusal, converts
from graphflow._src.ops import arrays, quantization
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.reductions import reduce_max, reduce_min
from graphflow_format.ir.dtypes import float32

_ROUNDINGS = {"HALF_TO_EVEN": m.round, "HALF_UP": lambda x: m.floor(x + 0.5)}


@converts("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel")
def _fake_quant(node: Node, x: Tensor, *limits: Tensor) -> Tensor:
    low, high = limits or (constant(node.attr("min")), constant(node.attr("max")))
    return quantization.rounded(x, low, high, node.attr("num_bits"), node.attr("narrow_range"))


def _along_axis(node: Node, x: Tensor, *limits: Tensor) -> list[Tensor]:
    """Limits that broadcast against `x`. An axis of -1 stands for none."""
    axis = node.attr("axis")
    shape = [] if axis < 0 else [-1, *[1] * (known_rank(x) - 1 - axis)]
    return [arrays.reshape(limit, shape) for limit in limits]


@converts("Dequantize")
def _dequantize(node: Node, x: Tensor, *limits: Tensor) -> Tensor:
    low, high = _along_axis(node, x, *limits)
    levels, least, most = m.cast(x, float32), float(x.dtype.min), float(x.dtype.max)
    step, mode, is_narrow = (
        (high - low) / (most - least),
        node.attr("mode"),
        node.attr("narrow_range"),
    )
    if mode == "SCALED":
        y = levels * (m.maximum(low / (least + is_narrow), high / most) if least else high / most)
    elif mode == "MIN_FIRST":  # the range is moved so that zero is a level
        nearest = m.sign(low) * m.floor(abs(low / step) + 0.5) * step
        y = (levels - least) * step + where_v2(m.equal(step, 0), low, nearest)
    elif mode == "MIN_COMBINED":
        y = (levels - least) * step + low
    else:
        raise Refusal(f"its attribute mode cannot be {mode!r}")
    return m.cast(y, node.attr("dtype"))


@converts("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4")
def _rounded(node: Node, x: Tensor, low: Tensor, high: Tensor, *bits: Tensor) -> Tensor:
    """The gradient passes straight through. In the fourth version it stops outside the range."""
    count, is_narrow = (
        2.0 ** (known(bits[0]) if bits else node.attr("num_bits")),
        node.attr("narrow_range"),
    )
    least, most = (
        (is_narrow - count / 2, count / 2 - 1) if node.attr("signed_input") else (0, count - 1)
    )
    if not (is_given := node.attr("range_given")):
        axis = node.attr("axis")
        others = None if axis < 0 else [at for at in range(known_rank(x)) if at != axis]
        low, high = reduce_min(x, others), reduce_max(x, others)
    low, high = _along_axis(node, x, low, high)
    step = m.maximum(m.maximum(high / most, low / least if least else 0), 0)
    held = m.minimum(m.maximum(x, least * step), most * step) if is_given else x
    scale = m.div_no_nan(arrays.ones_like(step), step)
    y = _ROUNDINGS[node.attr("round_mode", "HALF_TO_EVEN")](held * scale) * step
    source = where_v2((x < low) | (x > high), 0, x) if node.spec.op.endswith("V4") else x
    return arrays.stop_gradient(y) + (source - arrays.stop_gradient(source))
