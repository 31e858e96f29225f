"""keras.optimizers.schedules: tf.train's schedules as objects that take the step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.keras import objects
from graphflow._src.train import schedules


class LearningRateSchedule(objects.Configured):
    """A function from the number of steps so far to the learning rate."""

    def __call__(self, step: TensorLike) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


@dataclass
class _Decay(LearningRateSchedule):
    _function: ClassVar[Callable[..., Tensor]]
    initial_learning_rate: float

    def __call__(self, step: TensorLike) -> Tensor:
        rate, *others = self.get_config().values()
        return type(self)._function(rate, step, *others)


@dataclass
class ExponentialDecay(_Decay):
    """The rate times `decay_rate ** (step / decay_steps)`."""

    _function = schedules.exponential_decay
    decay_steps: int
    decay_rate: float
    staircase: bool = False
    name: str | None = None


@dataclass
class InverseTimeDecay(_Decay):
    """The rate over `1 + decay_rate * step / decay_steps`."""

    _function = schedules.inverse_time_decay
    decay_steps: int
    decay_rate: float
    staircase: bool = False
    name: str | None = None


@dataclass
class PolynomialDecay(_Decay):
    """Falls to `end_learning_rate` over `decay_steps`, as a power of the share that is left."""

    _function = schedules.polynomial_decay
    decay_steps: int
    end_learning_rate: float = 0.0001
    power: float = 1.0
    cycle: bool = False
    name: str | None = None


@dataclass
class CosineDecay(_Decay):
    """Falls along half a cosine, to `alpha` times the rate."""

    _function = schedules.cosine_decay
    decay_steps: int
    alpha: float = 0.0
    name: str | None = None


@dataclass
class CosineDecayRestarts(_Decay):
    """Cosine decays in turn, each `t_mul` times as long and `m_mul` times as high as the last."""

    _function = schedules.cosine_decay_restarts
    first_decay_steps: int
    t_mul: float = 2.0
    m_mul: float = 1.0
    alpha: float = 0.0
    name: str | None = None


@dataclass
class LinearCosineDecay(_Decay):
    """A linear decay times a cosine of `num_periods`."""

    _function = schedules.linear_cosine_decay
    decay_steps: int
    num_periods: float = 0.5
    alpha: float = 0.0
    beta: float = 0.001
    name: str | None = None


@dataclass
class NoisyLinearCosineDecay(_Decay):
    """A linear cosine decay with normal noise that dies down."""

    _function = schedules.noisy_linear_cosine_decay
    decay_steps: int
    initial_variance: float = 1.0
    variance_decay: float = 0.55
    num_periods: float = 0.5
    alpha: float = 0.0
    beta: float = 0.001
    name: str | None = None


@dataclass
class PiecewiseConstantDecay(LearningRateSchedule):
    """Each of `values` in turn, changing after each of `boundaries`."""

    boundaries: Sequence[int]
    values: Sequence[float]
    name: str | None = None

    def __call__(self, step: TensorLike) -> Tensor:
        return schedules.piecewise_constant(step, self.boundaries, self.values, self.name)


def serialize(learning_rate_schedule: LearningRateSchedule) -> objects.Serialized:
    """A schedule's class and config."""
    return objects.serialize_keras_object(learning_rate_schedule)


def deserialize(
    config: objects.Identifier, custom_objects: objects.CustomObjects = None
) -> LearningRateSchedule:
    """The schedule of this config."""
    known = objects.defined_in(globals())
    found: LearningRateSchedule = objects.deserialize_keras_object(
        config, known, custom_objects, "schedule"
    )
    return found
