"""The values that a Python generator yields, as the elements of a dataset."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from graphflow._src.core.values import as_strings
from graphflow._src.data.structure import Leaf, Structure, flatten_up_to
from graphflow_format.errors import InvalidArgumentError, UnknownError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, string


def _component(value: object, wanted: Leaf) -> Array:
    array = as_strings(value) if wanted.dtype is string else np.array(value, wanted.dtype.numpy)
    if not shapes.compatible(array.shape, wanted.shape):
        raise ValueError(
            f"The generator yielded shape {list(array.shape)} in place of {wanted.carrier}"
        )
    return array


def elements_of(
    generator: Callable[..., Iterable[object]], structure: Structure
) -> Callable[..., Iterator[list[Array]]]:
    def elements(*args: object) -> Iterator[list[Array]]:
        try:
            for value in generator(*args):
                yield list(map(_component, flatten_up_to(structure.layout, value), structure.types))
        except Exception as error:
            kind = (
                InvalidArgumentError if isinstance(error, (TypeError, ValueError)) else UnknownError
            )
            raise kind.because(f"{type(error).__name__}: {error}") from error

    return elements
