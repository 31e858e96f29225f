"""Metrics by name and by config."""

from __future__ import annotations

import inspect
from collections.abc import Callable

from graphflow._src.core.tensor import Tensor
from graphflow._src.keras import losses, objects
from graphflow._src.keras.metrics import base, confusion, functions, means


def serialize(metric: objects.Identifier) -> objects.Serialized:
    """A function's name, or a Metric's class and config."""
    return objects.serialize_keras_object(metric)


def deserialize(
    config: objects.Identifier, custom_objects: objects.CustomObjects = None
) -> Callable[..., Tensor] | None:
    """The metric of this name or config. Any loss function will do."""
    plain = {name: x for name, x in objects.defined_in(losses).items() if inspect.isfunction(x)}
    known = {**plain, **objects.defined_in(base, confusion, functions, means)}
    found: base.Metric | None = objects.deserialize_keras_object(
        config, known, custom_objects, "metric function"
    )
    return found


def get(identifier: objects.Identifier) -> Callable[..., Tensor] | None:
    """The metric that an argument stands for."""
    return deserialize(identifier)
