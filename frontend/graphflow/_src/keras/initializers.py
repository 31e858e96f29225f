"""keras.initializers: TensorFlow's own, three of them with other defaults."""

from __future__ import annotations

import copy
from dataclasses import dataclass

import numpy as np

from graphflow._src.core.typing import Initializer, TensorLike
from graphflow._src.keras import objects
from graphflow._src.keras.backend.values import seed_or_draw
from graphflow._src.variables import initializers as base
from graphflow_format.ir.dtypes import Array, as_dtype


@dataclass(eq=False)
class RandomUniform(base.RandomUniform):
    """Draws uniformly from [minval, maxval)."""

    minval: TensorLike = -0.05
    maxval: TensorLike | None = 0.05


@dataclass(eq=False)
class RandomNormal(base.RandomNormal):
    """Draws from a normal distribution."""

    stddev: TensorLike = 0.05


@dataclass(eq=False)
class TruncatedNormal(base.TruncatedNormal):
    """Draws from a normal distribution, within two standard deviations of its mean."""

    stddev: TensorLike = 0.05


uniform = random_uniform = RandomUniform
normal = random_normal = RandomNormal
truncated_normal = TruncatedNormal
_KNOWN = objects.defined_in(base, globals()) | {"zero": base.Zeros, "one": base.Ones}
del _KNOWN["fans"], _KNOWN["initial_value"]


def seeded_by_numpy(initializer: Initializer, shape: tuple[int, ...]) -> Initializer | Array:
    """The initializer as Keras 2.2 runs it, where `np.random.seed` decides the weights."""
    if isinstance(initializer, base.Orthogonal):
        if initializer.seed is not None:
            np.random.seed(initializer.seed)
        draws = np.random.normal(size=(int(np.prod(shape[:-1])), shape[-1]))
        left, _, right = np.linalg.svd(draws, full_matrices=False)
        return np.reshape(initializer.gain * (left if left.shape == draws.shape else right), shape)
    if type(initializer) in _KNOWN.values() and getattr(initializer, "seed", 0) is None:
        initializer = copy.copy(initializer)
        vars(initializer)["seed"] = seed_or_draw(None)
    return initializer


def serialize(initializer: objects.Identifier) -> objects.Serialized:
    """An initializer's class and config."""
    described = objects.serialize_keras_object(initializer)
    if isinstance(described, dict) and "dtype" in (config := described["config"]):
        config["dtype"] = as_dtype(config["dtype"]).name
        config.pop("verify_shape", None)
    return described


def deserialize(
    config: objects.Identifier, custom_objects: objects.CustomObjects = None
) -> Initializer | None:
    """The initializer of this name or config."""
    found = objects.deserialize_keras_object(config, _KNOWN, custom_objects, "initializer")
    makers = base.he_normal, base.he_uniform, base.lecun_normal, base.lecun_uniform
    made: Initializer | None = found() if isinstance(found, type) or found in makers else found
    return made


def get(identifier: objects.Identifier) -> Initializer | None:
    """The initializer that an argument stands for."""
    return deserialize(identifier)
