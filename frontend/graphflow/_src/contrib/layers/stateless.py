"""Layers without variables."""

from __future__ import annotations

from collections.abc import Iterable

from graphflow._src.contrib.framework.arguments import add_arg_scope
from graphflow._src.contrib.layers.utils import collect_named_outputs
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import CollectionKey, TensorLike
from graphflow._src.layers import core, noise
from graphflow._src.layers.typing import Sizes
from graphflow._src.layers.windows import sizes_for_rank
from graphflow._src.nn import activations, pooling
from graphflow._src.nn.windows import layout
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.blocks import sizes_of
from graphflow._src.ops.indexing import one_hot
from graphflow._src.ops.reductions import reduce_max, reduce_sum
from graphflow._src.ops.typing import Ints
from graphflow._src.variables.scopes import ScopeLike, variable_scope
from graphflow_format.ir import shapes


def _pool(
    op_type: str,
    rank: int,
    inputs: TensorLike,
    kernel_size: Ints,
    stride: Ints,
    padding: str,
    data_format: str,
    outputs_collections: Iterable[CollectionKey] | None,
    scope: str | None,
) -> Tensor:
    with name_scope(scope, f"{op_type}{rank}D", [inputs]) as name:
        axes = layout(rank, data_format)
        y = pooling.pooled(op_type, inputs, axes, kernel_size, stride, padding.upper())
        return collect_named_outputs(outputs_collections, name, y)


@add_arg_scope
def max_pool2d(
    inputs: TensorLike,
    kernel_size: Ints,
    stride: Ints = 2,
    padding: str = "VALID",
    data_format: str = "NHWC",
    outputs_collections: Iterable[CollectionKey] | None = None,
    scope: str | None = None,
) -> Tensor:
    """The largest value of each window over images."""
    return _pool("MaxPool", 2, **locals())


@add_arg_scope
def max_pool3d(
    inputs: TensorLike,
    kernel_size: Ints,
    stride: Ints = 2,
    padding: str = "VALID",
    data_format: str = "NDHWC",
    outputs_collections: Iterable[CollectionKey] | None = None,
    scope: str | None = None,
) -> Tensor:
    """The largest value of each window over volumes."""
    return _pool("MaxPool", 3, **locals())


@add_arg_scope
def avg_pool2d(
    inputs: TensorLike,
    kernel_size: Ints,
    stride: Ints = 2,
    padding: str = "VALID",
    data_format: str = "NHWC",
    outputs_collections: Iterable[CollectionKey] | None = None,
    scope: str | None = None,
) -> Tensor:
    """The mean of each window over images."""
    return _pool("AvgPool", 2, **locals())


@add_arg_scope
def avg_pool3d(
    inputs: TensorLike,
    kernel_size: Ints,
    stride: Ints = 2,
    padding: str = "VALID",
    data_format: str = "NDHWC",
    outputs_collections: Iterable[CollectionKey] | None = None,
    scope: str | None = None,
) -> Tensor:
    """The mean of each window over volumes."""
    return _pool("AvgPool", 3, **locals())


@add_arg_scope
def pool(
    inputs: TensorLike,
    kernel_size: Sizes,
    pooling_type: str,
    padding: str = "VALID",
    data_format: str | None = None,
    dilation_rate: Ints = 1,
    stride: Ints = 1,
    outputs_collections: Iterable[CollectionKey] | None = None,
    scope: str | None = None,
) -> Tensor:
    """The "MAX" or "AVG" of each window, over as many spatial axes as `inputs` has."""
    with name_scope(scope, f"{pooling_type.lower()}_pool", [inputs]) as name:
        x = convert_to_tensor(inputs)
        window = sizes_for_rank("kernel_size", kernel_size, len(x.shape) - 2)
        y = pooling.pool(x, window, pooling_type, padding, dilation_rate, stride, name, data_format)
        return collect_named_outputs(outputs_collections, name, y)


@add_arg_scope
def dropout(
    inputs: TensorLike,
    keep_prob: float | Operand = 0.5,
    noise_shape: TensorLike | None = None,
    is_training: TensorLike = True,
    outputs_collections: Iterable[CollectionKey] | None = None,
    scope: ScopeLike = None,
    seed: int | None = None,
) -> Tensor:
    """In training, keep each element with probability `keep_prob`, and divide it by that."""
    with variable_scope(scope, "Dropout", [inputs]) as entered:
        layer = noise.Dropout(1 - keep_prob, noise_shape, seed, entered.name, _scope=entered)
        y = layer(convert_to_tensor(inputs), training=is_training)
        return collect_named_outputs(outputs_collections, entered.name, y)


@add_arg_scope
def flatten(
    inputs: TensorLike,
    outputs_collections: Iterable[CollectionKey] | None = None,
    scope: str | None = None,
) -> Tensor:
    """Reshape to a matrix with a row for each example."""
    with name_scope(scope, "Flatten", [inputs]) as name:
        return collect_named_outputs(outputs_collections, name, core.flatten(inputs))


@add_arg_scope
def one_hot_encoding(
    labels: TensorLike,
    num_classes: TensorLike,
    on_value: TensorLike = 1.0,
    off_value: TensorLike = 0.0,
    outputs_collections: Iterable[CollectionKey] | None = None,
    scope: str | None = None,
) -> Tensor:
    """Add a last axis of `num_classes`, with `on_value` at the label and `off_value` elsewhere."""
    with name_scope(scope, "OneHotEncoding", [labels, num_classes]) as name:
        y = one_hot(labels, num_classes, on_value, off_value)
        return collect_named_outputs(outputs_collections, name, y)


@add_arg_scope
def softmax(logits: TensorLike, scope: ScopeLike = None) -> Tensor:
    """Turn logits into probabilities along the last axis."""
    with variable_scope(scope, "softmax", [logits]):
        x = convert_to_tensor(logits)
        # Saved models are run by the name of this last reshape.
        rows = arrays.reshape(x, [-1, arrays.dimension(x, -1)])
        return arrays.reshape(activations.softmax(rows), sizes_of(x))


@add_arg_scope
def unit_norm(
    inputs: TensorLike, dim: int, epsilon: float = 1e-7, scope: ScopeLike = None
) -> Tensor:
    """Divide by the Euclidean norm along the axis `dim`."""
    with variable_scope(scope, "UnitNorm", [inputs]):
        if convert_to_tensor(inputs).shape.rank is None:
            raise ValueError("unit_norm needs inputs of a known rank")
        return m.div(inputs, m.sqrt(epsilon + reduce_sum(m.square(inputs), dim, True)))


@add_arg_scope
def maxout(inputs: TensorLike, num_units: int, axis: int = -1, scope: ScopeLike = None) -> Tensor:
    """Split the channels into `num_units` groups, and keep the largest of each."""
    with variable_scope(scope, "MaxOut", [inputs]):
        x = convert_to_tensor(inputs)
        sizes = sizes_of(x)
        at = shapes.axis_index(axis, len(sizes))
        channels, sizes[at] = sizes[at], num_units
        return reduce_max(arrays.reshape(x, [*sizes, channels // num_units]), -1)
