"""Batch, layer, instance and group normalisation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from graphflow._src.contrib.framework.arguments import add_arg_scope
from graphflow._src.contrib.framework.variables import model_variable
from graphflow._src.contrib.layers import utils
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import hidden, named
from graphflow._src.core.scopes import GraphKeys, add_to_collections
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.layers.normalization import BatchNormalization
from graphflow._src.nn import normalization as nn
from graphflow._src.nn.windows import layout
from graphflow._src.ops import arrays
from graphflow._src.ops.blocks import sizes_of
from graphflow._src.ops.control import with_dependencies
from graphflow._src.ops.flow import smart_cond
from graphflow._src.train.moving_averages import assign_moving_average
from graphflow._src.variables import initializers
from graphflow_format.ir import shapes


@dataclass(eq=False, repr=False)
class _BatchNorm(BatchNormalization):
    """Leaves its updates in `updates` for the caller to place."""

    batch_weights: Any = None
    zero_debias: bool = False
    # contrib leaves the plainest unfused layers to tf.layers, which makes gamma before beta.
    plain: bool = True
    updates_at_once: bool = False

    def _can_fuse(self, rank: int) -> bool:
        return rank in (2, 4) and self.batch_weights is None

    def _add_parameters(self, shape: list[int]) -> None:
        if self.plain and not self.fused:
            super()._add_parameters(shape)
        else:
            self.beta = self._parameter("beta", shape) if self.center else None
            self.gamma = self._parameter("gamma", shape) if self.scale else None

    def _result(self, y: Tensor, training: Any) -> Tensor:
        waits = self.updates_at_once and bool(self._updates)
        y = with_dependencies(self._updates, y) if waits else y
        if self.fused and y.type.rank == 2:
            return named(y, "Reshape_1")
        if self.fused and waits:
            return named(y, "Identity" if training is True else "cond_1/Merge")
        return super()._result(y, training)

    def _moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if self.batch_weights is None:
            return super()._moments(x)
        weights = arrays.reshape(self.batch_weights, [-1] + [1] * (len(x.shape) - 1))
        return nn.weighted_moments(x, self._reduced, weights, keep_dims=True)

    def _move(self, training: Any, average: Any, value: Tensor, momentum: Any) -> Any:
        if not (self.zero_debias and average is self.moving_mean):
            return super()._move(training, average, value, momentum)
        return smart_cond(
            training, lambda: assign_moving_average(average, value, momentum), average.value
        )

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        if self.trainable or self.fused or not self.plain:
            self._updates += updates if isinstance(updates, list) else [updates]


@add_arg_scope
def batch_norm(
    inputs: TensorLike, decay: Any = 0.999, center: bool = True, scale: bool = False,
    epsilon: float = 0.001, activation_fn: Any = None, param_initializers: Any = None,
    param_regularizers: Any = None, updates_collections: Any = GraphKeys.UPDATE_OPS,
    is_training: Any = True, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, batch_weights: TensorLike = None,
    fused: bool | None = None, data_format: str = "NHWC", zero_debias_moving_mean: bool = False,
    scope: Any = None, renorm: bool = False, renorm_clipping: Any = None,
    renorm_decay: Any = 0.99, adjustment: Any = None,
) -> Any:  # fmt: skip
    """With `updates_collections=None`, computing the result updates the moving averages."""
    names = "beta", "gamma", "moving_mean", "moving_variance"
    given = {"initializer": param_initializers or {}, "regularizer": param_regularizers or {}}
    chosen = {
        f"{x}_{kind}": by_name[x] for kind, by_name in given.items() for x in names if x in by_name
    }
    special = batch_weights is not None or zero_debias_moving_mean
    with utils.model_scope(scope, "BatchNorm", inputs, reuse) as entered:
        layer = _BatchNorm(
            1 if layout(2, data_format) == "NCHW" else -1,
            decay,
            epsilon,
            center,
            scale,
            renorm=renorm,
            renorm_clipping=renorm_clipping,
            renorm_momentum=renorm_decay,
            fused=fused,
            adjustment=adjustment,
            batch_weights=batch_weights,
            zero_debias=zero_debias_moving_mean,
            plain=not special and updates_collections == GraphKeys.UPDATE_OPS,
            updates_at_once=updates_collections is None,
            trainable=trainable,
            name=entered.name,
            _scope=entered,
            **chosen,
        )
        y = layer(convert_to_tensor(inputs), training=is_training)
        utils.collect_variables(variables_collections, ((x, getattr(layer, x)) for x in names))
        for update in layer._updates:
            add_to_collections(updates_collections or (), update)
        return utils.finish(y, activation_fn, outputs_collections, entered.name)


def _parameters(
    x: Tensor, shape: Any, center: bool, scale: bool, starts: Any, collections: Any, trainable: bool
) -> list[Any]:
    """beta and gamma, or None for one that is not wanted."""
    if not shape.is_fully_defined():
        raise ValueError(f"The normalized channels must have known sizes in {x!r}")
    starts = {"beta": initializers.Zeros, "gamma": initializers.Ones, **(starts or {})}
    made = {
        name: model_variable(
            name, shape=shape, dtype=x.dtype, initializer=starts[name], trainable=trainable
        )
        if wanted
        else None
        for name, wanted in (("beta", center), ("gamma", scale))
    }
    utils.collect_variables(collections, made.items())
    return list(made.values())


def _normalized(
    x: Tensor, axes: Any, parameters: list[Any], spread: Any, epsilon: float, name: Any = None
) -> Tensor:
    with hidden():
        beta, gamma = (None if v is None else arrays.reshape(v, spread) for v in parameters)
    mean, variance = nn.moments(x, list(axes), keep_dims=True)
    return nn.batch_normalization(x, mean, variance, beta, gamma, epsilon, name)


@add_arg_scope
def layer_norm(
    inputs: TensorLike, center: bool = True, scale: bool = True, activation_fn: Any = None,
    reuse: Any = None, variables_collections: Any = None, outputs_collections: Any = None,
    trainable: bool = True, begin_norm_axis: int = 1, begin_params_axis: int = -1,
    scope: Any = None,
) -> Any:  # fmt: skip
    with utils.model_scope(scope, "LayerNorm", inputs, reuse) as entered:
        x = convert_to_tensor(inputs)
        rank = len(x.shape)
        shape = x.shape[shapes.axis_index(begin_params_axis, rank) :]
        parameters = _parameters(x, shape, center, scale, None, variables_collections, trainable)
        axes = range(shapes.axis_index(begin_norm_axis, rank), rank)
        y = _normalized(x, axes, parameters, shape, 1e-3 if x.dtype.size < 4 else 1e-12)
        return utils.finish(y, activation_fn, outputs_collections, entered.name)


@add_arg_scope
def instance_norm(
    inputs: TensorLike, center: bool = True, scale: bool = True, epsilon: float = 1e-6,
    activation_fn: Any = None, param_initializers: Any = None, reuse: Any = None,
    variables_collections: Any = None, outputs_collections: Any = None, trainable: bool = True,
    data_format: str = "NHWC", scope: Any = None,
) -> Any:  # fmt: skip
    with utils.model_scope(scope, "InstanceNorm", inputs, reuse) as entered:
        x = convert_to_tensor(inputs)
        rank = len(x.shape)
        at = 1 if layout(2, data_format) == "NCHW" else rank - 1
        options = center, scale, param_initializers, variables_collections, trainable
        parameters = _parameters(x, x.shape[at : at + 1], *options)
        axes = (axis for axis in range(1, rank) if axis != at)
        y = _normalized(x, axes, parameters, [-1] + [1] * (rank - 1 - at), epsilon, "instancenorm")
        return utils.finish(y, activation_fn, outputs_collections, entered.name)


@add_arg_scope
def group_norm(
    inputs: TensorLike, groups: int = 32, channels_axis: int = -1, reduction_axes: Any = (-3, -2),
    center: bool = True, scale: bool = True, epsilon: float = 1e-6, activation_fn: Any = None,
    param_initializers: Any = None, reuse: Any = None, variables_collections: Any = None,
    outputs_collections: Any = None, trainable: bool = True, scope: Any = None,
    mean_close_to_zero: bool = False,
) -> Any:  # fmt: skip
    """The variance is always taken about the mean, so `mean_close_to_zero` changes nothing."""
    with utils.model_scope(scope, "GroupNorm", inputs, reuse) as entered:
        x = convert_to_tensor(inputs)
        sizes = sizes_of(x)
        at, *reduced = (shapes.axis_index(i, len(sizes)) for i in (channels_axis, *reduction_axes))
        options = center, scale, param_initializers, variables_collections, trainable
        parameters = _parameters(x, x.shape[at : at + 1], *options)
        if at in reduced or sizes[at] % groups:
            raise ValueError(f"The channels of {x!r} must divide into {groups} groups, unreduced")
        split = [groups, sizes[at] // groups]
        axes = [at + 1, *(axis + (axis > at) for axis in reduced)]
        with hidden():
            grouped = arrays.reshape(x, [*sizes[:at], *split, *sizes[at + 1 :]])
            y = _normalized(grouped, axes, parameters, split + [1] * (len(sizes) - 1 - at), epsilon)
            y = named(arrays.reshape(y, sizes), "Reshape_2")
        return utils.finish(y, activation_fn, outputs_collections, entered.name)
