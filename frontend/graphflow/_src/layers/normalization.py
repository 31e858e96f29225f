"""Batch normalisation."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from graphflow._src.core.build import get_static_value
from graphflow._src.core.naming import hidden, named, reserve, visible
from graphflow._src.core.scopes import control_dependencies
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import Constraint, InitializerLike, Regularizer, TensorLike
from graphflow._src.layers.base import Declared, applied
from graphflow._src.layers.engine import BaseLayer, InputSpec
from graphflow._src.nn import normalization as nn
from graphflow._src.nn.fused_normalization import fused_batch_norm
from graphflow._src.ops import arrays, state
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.blocks import sizes_of
from graphflow._src.ops.flow import smart_cond
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.reductions import reduce_mean
from graphflow._src.train.moving_averages import assign_moving_average
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import Reuse, ScopeLike
from graphflow._src.variables.variable import Variable
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import bool_

# Takes the input's shape, and gives a factor and a shift for the normalised values in training.
Adjustment: TypeAlias = Callable[[Tensor], tuple[Tensor, Tensor]]


def training_flag(training: TensorLike) -> bool | Tensor:
    """A bool if the flag is known now, and otherwise a scalar tensor."""
    if (known := get_static_value(training)) is not None:
        return bool(known)
    return arrays.reshape(m.cast(training, bool_), [])


def _choose(training: bool | Tensor, when_training: Tensor, otherwise: TensorLike) -> Tensor:
    """A selection rather than a cond, so that a training step stays one straight segment."""
    return when_training if training is True else where_v2(training, when_training, otherwise)


class BatchNormalizationBase(BaseLayer):
    axis: int | Sequence[int]
    momentum: float | Operand
    epsilon: float
    center: bool
    scale: bool
    moving_mean_initializer: InitializerLike
    moving_variance_initializer: InitializerLike
    renorm: bool
    renorm_clipping: Mapping[str, Operand | float] | None
    renorm_momentum: float | Operand
    fused: bool | None
    virtual_batch_size: int | None
    adjustment: Adjustment | None

    def build(self, input_shape: TensorShape) -> None:
        if (rank := TensorShape(input_shape).rank) is None:
            raise ValueError(f"Layer {self.name} needs an input of known rank")
        if unknown := set(self.renorm_clipping or ()) - {"rmin", "rmax", "dmax"}:
            raise ValueError(f"renorm_clipping takes rmin, rmax and dmax, not {sorted(unknown)}")
        given = self.axis if isinstance(self.axis, Sequence) else [self.axis]
        self.axis = [shapes.axis_index(axis, rank) for axis in given]
        if len(set(self.axis)) < len(given):
            raise ValueError(f"Layer {self.name} was given an axis twice: {given}")
        self.input_spec = InputSpec(ndim=rank)
        sizes = {axis: self._known_size(input_shape, axis) for axis in self.axis}
        # The shape in which a variable broadcasts against the input.
        self._broadcast_shape = [sizes.get(axis, 1) for axis in range(rank)]
        self._reduced = [axis for axis in range(rank) if axis not in sizes]
        if self.virtual_batch_size is not None:
            if 0 in sizes or self.adjustment is not None:
                raise ValueError("virtual_batch_size goes with neither axis 0 nor an adjustment")
            self._broadcast_shape.insert(1, 1)
            self._reduced = [axis + 1 if axis else 0 for axis in self._reduced]
        plain = not self.renorm and self.virtual_batch_size is None and self.adjustment is None
        self.fused = self.fused is not False and plain and self._can_fuse(rank)
        flat = len(sizes) == 1 and self.virtual_batch_size is None
        self._add_variables(list(sizes.values()) if flat else self._broadcast_shape)
        self.built = True

    def _can_fuse(self, rank: int) -> bool:
        """Whether TensorFlow would use its fused kernel, whose moving variance is unbiased."""
        return rank == 4 and self.axis in ([1], [rank - 1])

    def _add_variables(self, shape: list[int]) -> None:
        self.dtype = "float32" if self.dtype in ("float16", "bfloat16") else self.dtype
        self._add_parameters(shape)
        self.moving_mean = self._statistic("moving_mean", shape, self.moving_mean_initializer)
        self.moving_variance = self._statistic(
            "moving_variance", shape, self.moving_variance_initializer
        )
        if self.renorm:
            with hidden():
                stddev = m.sqrt(self.moving_variance.initial_value)
            self.moving_stddev = self._statistic("moving_stddev", shape, stddev)
            self.renorm_mean = self._statistic("renorm_mean", shape, self.moving_mean_initializer)
            self.renorm_stddev = self._statistic("renorm_stddev", shape, stddev)

    def _add_parameters(self, shape: list[int]) -> None:
        self.gamma = self._parameter("gamma", shape) if self.scale else None
        self.beta = self._parameter("beta", shape) if self.center else None

    def _statistic(self, name: str, shape: list[int], initializer: InitializerLike) -> Variable:
        return self.add_weight(name, shape, initializer=initializer, trainable=False)

    def _broadcast(self, variable: Variable) -> Operand:
        if self._broadcast_shape[-len(variable.shape) :] == variable.shape.as_list():
            return variable
        return arrays.reshape(variable, self._broadcast_shape)

    def call(self, inputs: Tensor, training: TensorLike = False) -> Tensor:
        with hidden():
            flag = training_flag(training)
            # With a flag that is fed, the fused op needs a cond, which is slower than a selection.
            # It is used then only if the program overrides that op's gradient.
            overridden = "FusedBatchNormV3" in inputs.graph.context.gradient_overrides
            one_op = self.fused and (isinstance(flag, bool) or overridden)
            y = (self._by_fused_op if one_op else self._normalized)(inputs, flag)
            return self._result(y, flag)

    def _result(self, y: Tensor, training: bool | Tensor) -> Tensor:
        """`y`, under the name that TensorFlow's result has."""
        if not self.fused:
            return named(y, "batchnorm/add_1")
        return y if isinstance(training, bool) else named(y, "cond/Merge")

    def _by_fused_op(self, inputs: Tensor, training: bool | Tensor) -> Tensor:
        channels, dtype = self.moving_mean.shape, self.moving_mean.dtype
        x = inputs if inputs.shape.rank == 4 else inputs[:, None, None]
        data_format = "NCHW" if inputs.shape.rank == 4 and self.axis == [1] else "NHWC"
        scale = arrays.ones(channels, dtype) if self.gamma is None else self.gamma
        offset = arrays.zeros(channels, dtype) if self.beta is None else self.beta

        def normalize(is_training: bool) -> tuple[Tensor, Tensor, Tensor]:
            mean, variance = (
                (None, None) if is_training else (self.moving_mean, self.moving_variance)
            )
            with visible():
                return fused_batch_norm(
                    x, scale, offset, mean, variance, self.epsilon, data_format, is_training
                )

        y, mean, variance = smart_cond(training, lambda: normalize(True), lambda: normalize(False))
        if training is not False:
            self._track(training, x, mean, variance)
        return y if x is inputs else arrays.squeeze(y, [1, 2])

    def _normalized(self, inputs: Tensor, training: bool | Tensor) -> Tensor:
        x = nn.widened(inputs)
        if self.virtual_batch_size is not None:
            x = arrays.reshape(x, [self.virtual_batch_size, -1, *sizes_of(x)[1:]])
        mean, variance = self._broadcast(self.moving_mean), self._broadcast(self.moving_variance)
        offset, scale = (v if v is None else self._broadcast(v) for v in (self.beta, self.gamma))
        if training is not False:
            batch_mean, batch_variance = self._moments(x)
            for factor, shift in self._corrections(x, batch_mean, batch_variance):
                factor, shift = _choose(training, factor, 1.0), _choose(training, shift, 0.0)
                shift = shift if scale is None else shift * scale
                scale = factor if scale is None else factor * scale
                offset = shift if offset is None else shift + offset
            self._track(
                training,
                x,
                batch_mean,
                nn.unbiased(batch_variance, x) if self.fused else batch_variance,
            )
            mean = _choose(training, batch_mean, mean)
            variance = _choose(training, batch_variance, variance)
        epsilon = max(self.epsilon, nn.LEAST_FUSED_EPSILON) if self.fused else self.epsilon
        y = m.cast(nn.batch_normalization(x, mean, variance, offset, scale, epsilon), inputs.dtype)
        return y if self.virtual_batch_size is None else arrays.reshape(y, arrays.shape(inputs))

    def _moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return nn.moments(x, self._reduced, keep_dims=True)

    def _corrections(
        self, x: Tensor, mean: Tensor, variance: Tensor
    ) -> list[tuple[Tensor, Tensor]]:
        """Factors and shifts for the normalised values in training, the last to apply first."""
        found = [self.adjustment(arrays.shape(x))] if self.adjustment else []
        if self.renorm:
            limits = self.renorm_clipping or {}
            stddev = m.maximum(self._broadcast(self.renorm_stddev), self.epsilon**0.5)
            r = m.sqrt(variance + self.epsilon) / stddev
            d = (mean - self._broadcast(self.renorm_mean)) / stddev
            if (rmin := limits.get("rmin")) is not None:
                r = m.maximum(r, rmin)
            if (rmax := limits.get("rmax")) is not None:
                r = m.minimum(r, rmax)
            if (dmax := limits.get("dmax")) is not None:
                d = m.minimum(m.maximum(d, -dmax), dmax)
            found.append((arrays.stop_gradient(r), arrays.stop_gradient(d)))
        return found

    def _track(self, training: bool | Tensor, x: Tensor, mean: Tensor, variance: Tensor) -> None:
        """Add the updates that move the averages towards the statistics of the batch `x`."""
        if self.virtual_batch_size is not None:
            mean, variance = reduce_mean(mean, 1, True), reduce_mean(variance, 1, True)
        mean, variance = (arrays.reshape(v, self.moving_mean.shape) for v in (mean, variance))
        if not self.renorm:
            pairs = (self.moving_mean, mean), (self.moving_variance, variance)
            self.add_update([self._move(training, *pair, self.momentum) for pair in pairs])
            return
        stddev = m.sqrt(variance + self.epsilon)
        pairs = (self.renorm_mean, mean), (self.renorm_stddev, stddev)
        with control_dependencies([self._move(training, *x, self.renorm_momentum) for x in pairs]):
            self.add_update(self._move(training, self.moving_mean, mean, self.momentum))
            moved = self._move(training, self.moving_stddev, stddev, self.momentum)
            squared = _choose(
                training, m.maximum(moved * moved - self.epsilon, 0), self.moving_variance
            )
            self.add_update(state.assign(self.moving_variance, squared))

    def _move(
        self, training: bool | Tensor, average: Variable, value: Tensor, momentum: float | Operand
    ) -> Tensor:
        target = _choose(training, value, average)
        update = assign_moving_average(average, target, momentum, zero_debias=False)
        if self.fused or training is True:
            return named(update, "AssignMovingAvg", "AssignMovingAvg.*")
        if average is self.moving_mean:
            with visible():
                reserve("cond", "cond")  # TensorFlow's two, which choose the mean and the variance
        return named(update, "cond/Merge", "AssignMovingAvg.*")


@dataclass(eq=False, repr=False)
class BatchNormalization(BatchNormalizationBase, Declared):
    """Normalises each channel to mean 0 and variance 1, then scales and shifts it.

    Training uses the batch's statistics, and inference their moving averages.
    """

    axis: int | Sequence[int] = -1
    momentum: float | Operand = 0.99
    epsilon: float = 1e-3
    center: bool = True
    scale: bool = True
    beta_initializer: InitializerLike = initializers.Zeros
    gamma_initializer: InitializerLike = initializers.Ones
    moving_mean_initializer: InitializerLike = initializers.Zeros
    moving_variance_initializer: InitializerLike = initializers.Ones
    beta_regularizer: Regularizer | None = None
    gamma_regularizer: Regularizer | None = None
    beta_constraint: Constraint | None = None
    gamma_constraint: Constraint | None = None
    renorm: bool = False
    renorm_clipping: Mapping[str, Operand | float] | None = None
    renorm_momentum: float | Operand = 0.99
    fused: bool | None = None
    trainable: bool = True
    virtual_batch_size: int | None = None
    adjustment: Adjustment | None = None
    name: ScopeLike = None


def batch_normalization(
    inputs: TensorLike, axis: int | Sequence[int] = -1, momentum: float | Operand = 0.99,
    epsilon: float = 0.001, center: bool = True, scale: bool = True,
    beta_initializer: InitializerLike = initializers.Zeros,
    gamma_initializer: InitializerLike = initializers.Ones,
    moving_mean_initializer: InitializerLike = initializers.Zeros,
    moving_variance_initializer: InitializerLike = initializers.Ones,
    beta_regularizer: Regularizer | None = None, gamma_regularizer: Regularizer | None = None,
    beta_constraint: Constraint | None = None, gamma_constraint: Constraint | None = None,
    training: TensorLike = False, trainable: bool = True, name: ScopeLike = None,
    reuse: Reuse = None, renorm: bool = False,
    renorm_clipping: Mapping[str, Operand | float] | None = None,
    renorm_momentum: float | Operand = 0.99, fused: bool | None = None,
    virtual_batch_size: int | None = None, adjustment: Adjustment | None = None,
) -> Tensor:  # fmt: skip
    """Normalise each channel, by the batch's statistics in training and else by moving averages.

    The updates of the moving averages join the UPDATE_OPS collection, for the program to run.
    """
    return applied(BatchNormalization, **locals())
