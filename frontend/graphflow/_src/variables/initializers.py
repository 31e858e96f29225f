"""Initializers: functions from a shape and a dtype to a variable's first value."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from graphflow._src.core import build
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, Size, TensorLike
from graphflow._src.ops import arrays, elementwise, linalg, random, solvers
from graphflow._src.variables.partitioned import SaveSliceInfo, window_of
from graphflow._src.variables.variable import (
    global_variables_initializer,
    local_variables_initializer,
    variables_initializer,
)
from graphflow_format.ir.dtypes import DType, as_dtype, float32

# The standard deviation of a standard normal that is cut off at two.
TRUNCATED_STDDEV = 0.8796256610342398

Sizes = Sequence[Size] | TensorShape
Block = SaveSliceInfo | None


@dataclass(eq=False)
class Initializer:
    """Makes a variable's first value. A subclass overrides `make` or `__call__`."""

    def __call__(
        self, shape: Sizes, dtype: DTypeLike | None = None, partition_info: Block = None
    ) -> Tensor:
        """The first value. `shape` may be a tensor, unless the scale depends on the sizes."""
        dtype = as_dtype(dtype or getattr(self, "dtype", float32))
        if partition_info is None or list(shape) == list(partition_info.full_shape):
            return self.make(shape, dtype)
        return self._part(partition_info, dtype)

    def _part(self, block: SaveSliceInfo, dtype: DType) -> Tensor:
        """A part is drawn by itself, at the scale of the whole."""
        value = self.make(block.var_shape, dtype)
        ratio = self._fan(block.var_shape) / self._fan(block.full_shape)
        return value if ratio == 1 else value * math.sqrt(ratio)

    def _fan(self, shape: Sizes) -> float:
        """What the variance is divided by."""
        return 1

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        raise NotImplementedError

    def get_config(self) -> dict[str, object]:
        """The arguments from which `from_config` makes an equal initializer."""
        return {field.name: getattr(self, field.name) for field in fields(self) if field.init}

    @classmethod
    def from_config(cls, config: Mapping[str, object]) -> Self:
        return cls(**config)


@dataclass(eq=False)
class OfFloats(Initializer):
    """An initializer that has a meaning only for floats."""

    def __post_init__(self) -> None:
        if not (dtype := as_dtype(getattr(self, "dtype", float32))).is_floating:
            raise ValueError(f"{type(self).__name__} makes floats, and not {dtype.name}")


@dataclass(eq=False)
class Zeros(Initializer):
    """Fills a variable with zeros."""

    dtype: DTypeLike = float32

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return arrays.zeros(shape, dtype)


class Ones(Zeros):
    """Fills a variable with ones."""

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return arrays.ones(shape, dtype)


@dataclass(eq=False)
class Constant(Initializer):
    """Fills a variable with `value`, as `tf.constant` does."""

    value: TensorLike = 0
    dtype: DTypeLike = float32
    verify_shape: bool = False

    def __post_init__(self) -> None:
        if not (np.isscalar(self.value) or isinstance(self.value, (list, tuple, np.ndarray))):
            raise TypeError(f"The value must be a number, list or array, not {self.value!r}")

    def __call__(
        self,
        shape: Sizes,
        dtype: DTypeLike | None = None,
        partition_info: Block = None,
        verify_shape: bool | None = None,
    ) -> Tensor:
        chosen = self if verify_shape is None else replace(self, verify_shape=verify_shape)
        return Initializer.__call__(chosen, shape, dtype)

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return build.constant(self.value, dtype, shape, verify_shape=self.verify_shape)


@dataclass(eq=False)
class RandomUniform(Initializer):
    """Draws uniformly from [minval, maxval)."""

    minval: TensorLike = 0.0
    maxval: TensorLike | None = None
    seed: int | None = None
    dtype: DTypeLike = float32

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return random.uniform(shape, self.minval or 0, self.maxval, dtype, self.seed)


@dataclass(eq=False)
class RandomNormal(OfFloats):
    """Draws from a normal distribution."""

    mean: TensorLike = 0.0
    stddev: TensorLike = 1.0
    seed: int | None = None
    dtype: DTypeLike = float32

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return random.normal(shape, self.mean, self.stddev, dtype, self.seed)


class TruncatedNormal(RandomNormal):
    """Draws from a normal distribution, within two standard deviations of its mean."""

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


@dataclass(eq=False)
class UniformUnitScaling(OfFloats):
    """Draws uniformly with variance factor² / fan_in, where all axes but the last are inputs."""

    factor: float = 1.0
    seed: int | None = None
    dtype: DTypeLike = float32

    def _fan(self, shape: Sizes) -> float:
        return max(math.prod(map(int, shape[:-1])), 1)

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        limit = math.sqrt(3 / self._fan(shape)) * self.factor
        return random.uniform(shape, -limit, limit, dtype, self.seed)


def fans(shape: Sizes) -> dict[str, float]:
    """How many inputs and outputs each unit of a dense or convolutional weight has."""
    sizes = [int(size) for size in shape] or [1]
    *window, inputs, outputs = sizes * 2 if len(sizes) == 1 else sizes
    fan_in, fan_out = inputs * math.prod(window), outputs * math.prod(window)
    return {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}


@dataclass(eq=False)
class VarianceScaling(OfFloats):
    """Draws with variance `scale` / n, where n is the fan-in, the fan-out or their mean."""

    scale: float = 1.0
    mode: str = "fan_in"
    distribution: str = "truncated_normal"
    seed: int | None = None
    dtype: DTypeLike = float32

    def __post_init__(self) -> None:
        super().__post_init__()
        self.distribution = self.distribution.lower()
        if self.scale <= 0:
            raise ValueError(f"scale must be positive, not {self.scale}")
        if self.mode not in fans(()):
            raise ValueError(f"mode must be fan_in, fan_out or fan_avg, not {self.mode!r}")
        if self.distribution not in ("normal", "truncated_normal", "untruncated_normal", "uniform"):
            raise ValueError(f"There is no distribution {self.distribution!r}")

    def _fan(self, shape: Sizes) -> float:
        return max(1.0, fans(shape)[self.mode])

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        stddev = math.sqrt(self.scale / self._fan(shape))
        if self.distribution == "uniform":
            limit = math.sqrt(3) * stddev
            return random.uniform(shape, -limit, limit, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return random.normal(shape, 0.0, stddev, dtype, self.seed)
        return random.truncated_normal(shape, 0.0, stddev / TRUNCATED_STDDEV, dtype, self.seed)


@dataclass(eq=False)
class GlorotUniform(OfFloats):
    """Draws uniformly with variance 2 / (fan_in + fan_out)."""

    seed: int | None = None
    dtype: DTypeLike = float32
    _distribution = "uniform"

    def _fan(self, shape: Sizes) -> float:
        return max(1.0, fans(shape)["fan_avg"])

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return VarianceScaling(1.0, "fan_avg", self._distribution, self.seed).make(shape, dtype)


class GlorotNormal(GlorotUniform):
    """Draws from a truncated normal with variance 2 / (fan_in + fan_out)."""

    _distribution = "truncated_normal"


@dataclass(eq=False)
class Identity(OfFloats):
    """The identity matrix, times `gain`."""

    gain: float = 1.0
    dtype: DTypeLike = float32

    def _part(self, block: SaveSliceInfo, dtype: DType) -> Tensor:
        return self.make(block.full_shape, dtype)[window_of(block.spec)]

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        if len(shape) != 2:
            raise ValueError(f"The identity initializer makes matrices, not shape {shape}")
        return self.gain * linalg.eye(shape[0], shape[1], dtype=dtype)


@dataclass(eq=False)
class Orthogonal(OfFloats):
    """Orthonormal rows or columns, whichever are fewer, with all but the last axis as the rows."""

    gain: float = 1.0
    seed: int | None = None
    dtype: DTypeLike = float32

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        if len(shape) < 2:
            raise ValueError(f"The orthogonal initializer needs two or more axes, not {shape}")
        rows, columns = math.prod(map(int, shape[:-1])), int(shape[-1])
        tall = [max(rows, columns), min(rows, columns)]
        q, r = solvers.qr(random.normal(tall, dtype=dtype, seed=self.seed))
        # Without the signs of R's diagonal, Q would not be uniformly distributed.
        q = q * elementwise.sign(linalg.diag_part(r))
        return self.gain * arrays.reshape(arrays.transpose(q) if rows < columns else q, shape)


def he_uniform(seed: int | None = None) -> VarianceScaling:
    """An initializer of uniform draws with variance 2 / fan_in, which suits ReLU."""
    return VarianceScaling(2.0, "fan_in", "uniform", seed)


def he_normal(seed: int | None = None) -> VarianceScaling:
    """An initializer of truncated normal draws with variance 2 / fan_in, which suits ReLU."""
    return VarianceScaling(2.0, "fan_in", "truncated_normal", seed)


def lecun_uniform(seed: int | None = None) -> VarianceScaling:
    """An initializer of uniform draws with variance 1 / fan_in."""
    return VarianceScaling(1.0, "fan_in", "uniform", seed)


def lecun_normal(seed: int | None = None) -> VarianceScaling:
    """An initializer of truncated normal draws with variance 1 / fan_in."""
    return VarianceScaling(1.0, "fan_in", "truncated_normal", seed)


def initial_value(
    name: str,
    shape: TensorShape,
    dtype: DType,
    initializer: Callable[..., object] | None,
    block: Block = None,
) -> Callable[[], TensorLike]:
    """A function for a variable's first value. The default is Glorot's for floats, else zeros."""
    if initializer is None:
        initializer = GlorotUniform if dtype.is_floating else Zeros
    function: Callable[..., Any] = initializer() if isinstance(initializer, type) else initializer
    parameters = inspect.signature(function).parameters
    if not parameters:
        return function
    if not shape.is_fully_defined():
        if not isinstance(function, Initializer) and all(
            x.default is not x.empty for x in parameters.values()
        ):
            return function
        raise ValueError(f"The shape of new variable {name} must be fully defined, not {shape}")
    extra = {"partition_info": block} if "partition_info" in parameters else {}
    return lambda: function(shape.as_list(), dtype=dtype, **extra)


zeros, ones, constant, identity, orthogonal = Zeros, Ones, Constant, Identity, Orthogonal
random_uniform, random_normal, truncated_normal = RandomUniform, RandomNormal, TruncatedNormal
uniform_unit_scaling, variance_scaling = UniformUnitScaling, VarianceScaling
glorot_uniform, glorot_normal = GlorotUniform, GlorotNormal

variables, global_variables = variables_initializer, global_variables_initializer
local_variables = local_variables_initializer
