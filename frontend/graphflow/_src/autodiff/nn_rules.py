"""Gradients of activations, losses, convolutions and pools. `g` is that of the output `z`."""

from __future__ import annotations

from graphflow._src.autodiff.table import by_input, like, sum_to, whole
from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.nn import convolutions  # noqa: F401, which defines the depthwise ops
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arrays import shape, zeros_like
from graphflow._src.ops.indexing import where
from graphflow._src.ops.reductions import reduce_sum
from graphflow_format.ops.neural import SELU_ALPHA, SELU_SCALE

by_input("Relu Relu6", lambda g, z, x: apply(f"{z.op.type}Grad", g, z))
by_input("LeakyRelu", lambda g, z, x: like(z, "LeakyReluGrad", g, x))
by_input(
    "ReluGrad Relu6Grad LeakyReluGrad",
    lambda g, z, _, x: like(z, z.op.type, g, x),
    lambda g, z, _, x: zeros_like(x),
)
by_input("Elu", lambda g, z, x: where(z <= 0, g * (z + 1), g))
by_input("Selu", lambda g, z, x: where(z < 0, g * (z + SELU_SCALE * SELU_ALPHA), g * SELU_SCALE))
by_input("Softplus", lambda g, z, x: g * m.sigmoid(x))
by_input("Softsign", lambda g, z, x: g / m.square(1 + abs(x)))
by_input("L2Loss", lambda g, z, x: x * g)


def of_bias(g: Tensor, data_format: str) -> Tensor:
    axes = arrays.range(arrays.rank(g))
    first = data_format == "NCHW"
    return reduce_sum(g, arrays.concat([axes[:1], axes[2:]], 0) if first else axes[:-1])


def _through_softmax(g: Tensor, probabilities: Tensor, *logits: Tensor) -> Tensor:
    return (g - reduce_sum(g * probabilities, -1, True)) * probabilities


by_input("BiasAdd", lambda g, *_: g, lambda g, z, *_: of_bias(g, z.op.node.attrs["data_format"]))
by_input("Softmax", _through_softmax)
by_input("LogSoftmax", lambda g, z, x: g - reduce_sum(g, -1, True) * m.exp(z))


@whole("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits")
def _cross_entropy(
    op: Operation, of_loss: Tensor | None, of_slope: Tensor | None
) -> list[Tensor | None]:
    """The second output is softmax(logits) - labels. Only higher orders have its gradient."""
    (logits, labels), slope = op.inputs, op.outputs[1]
    dense = labels.dtype.is_floating
    for_logits, for_labels = [], []
    if of_loss is not None:
        weights = arrays.expand_dims(of_loss, -1)
        for_logits.append(weights * slope)
        for_labels += [-weights * apply("LogSoftmax", logits)] if dense else []
    if of_slope is not None:
        for_logits.append(_through_softmax(convert_to_tensor(of_slope), apply("Softmax", logits)))
        for_labels.append(-convert_to_tensor(of_slope))
    if not dense:
        return [m.add_n(for_logits), None]
    return [sum_to(m.add_n(for_logits), logits), sum_to(m.add_n(for_labels), labels)]


def _convolution_rules(conv: str) -> None:
    def to_input(z: Tensor, sizes: Tensor, kernel: Tensor, g: Tensor) -> Tensor:
        return like(z, f"{conv}BackpropInput", sizes, kernel, g)

    def to_filter(z: Tensor, x: Tensor, sizes: Tensor, g: Tensor) -> Tensor:
        return like(z, f"{conv}BackpropFilter", x, sizes, g)

    by_input(
        conv,
        lambda g, z, x, kernel: to_input(z, shape(x), kernel, g),
        lambda g, z, x, kernel: to_filter(z, x, shape(kernel), g),
    )
    by_input(
        f"{conv}BackpropInput",
        None,
        lambda g, z, _, kernel, upstream: to_filter(z, g, shape(kernel), upstream),
        lambda g, z, _, kernel, upstream: like(z, conv, g, kernel),
    )
    by_input(
        f"{conv}BackpropFilter",
        lambda g, z, x, _, upstream: to_input(z, shape(x), g, upstream),
        None,
        lambda g, z, x, _, upstream: like(z, conv, x, g),
    )


def _pooling_rules(largest: str, average: str) -> None:
    unmoved = (lambda g, z, x, y, _: zeros_like(x), lambda g, z, x, y, _: zeros_like(y))
    by_input(largest, lambda g, z, x: like(z, f"{largest}Grad", x, z, g))
    by_input(
        f"{largest}Grad", *unmoved, lambda g, z, x, y, _: like(z, f"{largest}GradGrad", x, y, g)
    )
    by_input(
        f"{largest}GradGrad", *unmoved, lambda g, z, x, y, _: like(z, f"{largest}Grad", x, y, g)
    )
    by_input(average, lambda g, z, x: like(z, f"{average}Grad", shape(x), g))
    by_input(f"{average}Grad", None, lambda g, z, *_: like(z, average, g))


_convolution_rules("Conv2D")
_convolution_rules("Conv3D")
_convolution_rules("DepthwiseConv2dNative")
_pooling_rules("MaxPool", "AvgPool")
_pooling_rules("MaxPool3D", "AvgPool3D")
