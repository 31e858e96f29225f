"""Readers of single values in a header. Each raises ValueError for a value of another form."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Collection
from typing import TypeVar

from graphflow_format.ir import dtypes, shapes
from graphflow_format.ir.dtypes import DType
from graphflow_format.ir.program import Ref
from graphflow_format.ir.shapes import Shape

T = TypeVar("T")


def _of_type(kind: type[T]) -> Callable[[object], T]:
    def read(value: object) -> T:
        if type(value) is not kind:
            raise ValueError(f"expected {kind.__name__}, but found {reprlib.repr(value)}")
        return value

    return read


boolean, integer, real, text = _of_type(bool), _of_type(int), _of_type(float), _of_type(str)
_tuple, _dict = _of_type(tuple), _of_type(dict)


def array(value: object, length: int | None = None) -> tuple[object, ...]:
    if length is not None and len(_tuple(value)) != length:
        raise ValueError(f"expected {length} items, but found {reprlib.repr(value)}")
    return _tuple(value)


def mapping(value: object, keys: Collection[str] | None = None) -> dict[str, object]:
    found = set(map(text, _dict(value)))
    if keys is not None and found != set(keys):
        raise ValueError(
            f"expected the keys {sorted(keys)}, but found {reprlib.repr(sorted(found))}"
        )
    return _dict(value)


def count(value: object) -> int:
    if not 0 <= integer(value) < 2**63:
        raise ValueError(f"expected a count, but found {value}")
    return integer(value)


def ref(value: object) -> Ref:
    node, output = array(value, 2)
    return count(node), count(output)


def dtype(value: object) -> DType:
    if text(value) not in dtypes.BY_NAME:
        raise ValueError(f"there is no dtype {reprlib.repr(value)}")
    return dtypes.BY_NAME[text(value)]


def shape(value: object) -> Shape:
    if value is None:
        return None
    return shapes.checked(tuple(None if size is None else count(size) for size in array(value)))


def each(read: Callable[[object], T]) -> Callable[[object], tuple[T, ...]]:
    return lambda value: tuple(map(read, array(value)))


def by_name(read: Callable[[object], T], value: object) -> dict[str, T]:
    return {name: read(item) for name, item in mapping(value).items()}
