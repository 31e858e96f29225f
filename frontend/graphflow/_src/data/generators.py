"""The values that a Python generator yields, as the elements of a dataset."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from graphflow._src.core.values import as_strings
from graphflow._src.data.structure import Leaf, Structure, flatten_up_to
from graphflow_format.errors import InvalidArgumentError, OpError, UnknownError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, string


def _component(value: object, wanted: Leaf) -> Array:
    array = as_strings(value) if wanted.dtype is string else np.array(value, wanted.dtype.numpy)
    if not shapes.compatible(array.shape, wanted.shape):
        raise ValueError(
            f"The generator yielded shape {list(array.shape)} in place of {wanted.carrier}"
        )
    return array


def _as_op_error(error: Exception) -> OpError:
    kind = InvalidArgumentError if isinstance(error, (TypeError, ValueError)) else UnknownError
    failure = kind.because(f"{type(error).__name__}: {error}")
    failure.__cause__ = error
    return failure


def elements_of(
    generator: Callable[..., Iterable[object]], structure: Structure
) -> Callable[..., Iterator[list[Array] | OpError]]:
    """A value that does not fit is an error in its place, after which the generator goes on."""

    def element(value: object) -> list[Array] | OpError:
        try:
            return list(map(_component, flatten_up_to(structure.layout, value), structure.types))
        except (TypeError, ValueError) as error:
            return _as_op_error(error)

    def elements(*args: object) -> Iterator[list[Array] | OpError]:
        try:
            yield from map(element, generator(*args))
        except Exception as error:
            raise _as_op_error(error) from error

    return elements
