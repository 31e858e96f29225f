"""TensorFlow Serving's mapping between JSON's values and tensors."""

from __future__ import annotations

import binascii
import itertools
import json
from collections.abc import Iterable, Sequence

import numpy as np
import orjson

from graphflow_format.ir.dtypes import Array, DType, string
from graphflow_format.ir.shapes import MAX_RANK
from graphtool.server.documents import Json, described
from graphtool.server.faults import invalid

_WHITE_SPACE = b" \t\r\n"
_NOT_FINITE = {text: orjson.Fragment(text) for text in ("NaN", "Infinity", "-Infinity")}


def is_binary(value: Json) -> bool:
    return isinstance(value, dict) and len(value) == 1 and isinstance(value.get("b64"), str)


def _mistyped(name: str, value: Json, dtype: DType) -> Exception:
    return invalid(f"{name} has {described(value)}, which is not of expected type: {dtype.name}")


def _ragged(name: str) -> Exception:
    return invalid(f"{name} is ragged: all its lists at one depth must have the same length")


def as_bytes(value: Json, name: str) -> bytes:
    try:
        if isinstance(value, str):
            return value.encode()
        if (
            isinstance(value, dict)
            and len(value) == 1
            and isinstance(text := value.get("b64"), str)
        ):
            letters = text.encode().translate(None, _WHITE_SPACE)
            return binascii.a2b_base64(letters + b"=" * (-len(letters) % 4), strict_mode=True)
    except UnicodeError:
        raise invalid(f"{name} has a string that is not valid Unicode") from None
    except binascii.Error as error:
        raise invalid(f"Unable to base64 decode a value of {name}: {error}") from None
    raise _mistyped(name, value, string)


def _out_of_range(name: str, dtype: DType) -> Exception:
    return invalid(f"{name} has a number that is out of range for {dtype.name}")


def _from_block(block: Array, dtype: DType, name: str) -> Array:
    if dtype.is_integer and block.dtype.kind == "i":
        if not dtype.min <= int(block.min()) <= int(block.max()) <= dtype.max:
            raise _out_of_range(name, dtype)
    elif not dtype.is_floating:
        raise _mistyped(name, block.item(int(np.argmax(block != np.floor(block)))), dtype)
    with np.errstate(over="ignore"):
        return block.astype(dtype.numpy, copy=False)


def _from_scalars(items: Sequence[Json], kinds: set[type], dtype: DType, name: str) -> Array:
    if dtype is string:
        return np.array([as_bytes(x, name) for x in items], object)
    if not (dtype.is_floating or dtype.is_integer or dtype.is_bool):
        raise invalid(f"{name} is {dtype.name}, for which JSON has no form")
    allowed = {bool} if dtype.is_bool else {int} if dtype.is_integer else {int, float}
    if not kinds <= allowed:
        raise _mistyped(name, next(x for x in items if type(x) not in allowed), dtype)
    try:
        with np.errstate(over="ignore"):
            return np.array(items, dtype.numpy)
    except OverflowError:
        raise _out_of_range(name, dtype) from None


def _stacked(items: Sequence[Json], dtype: DType, name: str) -> Array:
    parts = [decode(x, dtype, name) for x in items]
    if len({x.shape for x in parts}) > 1:
        raise _ragged(name)
    return np.stack(parts)


def decode(value: Json, dtype: DType, name: str) -> Array:
    """Nothing is converted but a whole number to a float, and a float to a narrower one."""
    if isinstance(value, np.ndarray):
        return _from_block(value, dtype, name)
    shape: list[int] = []
    items: list[Json] = [value]
    kinds: set[type] = {type(value)}
    while kinds == {list} and len(shape) <= MAX_RANK:
        rows = [x for x in items if isinstance(x, list)]
        if len(set(map(len, rows))) > 1:
            raise _ragged(name)
        shape.append(len(rows[0]))
        items = list(itertools.chain.from_iterable(rows))
        kinds = set(map(type, items))
    if len(shape) <= MAX_RANK:
        if np.ndarray in kinds:
            flat = _stacked(items, dtype, name)
        elif list in kinds:
            raise _ragged(name)
        else:
            flat = _from_scalars(items, kinds, dtype, name)
        if len(shape := [*shape, *flat.shape[1:]]) <= MAX_RANK:
            return flat.reshape(shape)
    raise invalid(f"{name} has more than {MAX_RANK} dimensions")


def binary(data: bytes) -> Json:
    return {"b64": binascii.b2a_base64(data, newline=False).decode()}


def _text(data: bytes) -> Json:
    try:
        return data.decode()
    except UnicodeError:  # no JSON string could hold it
        return binary(data)


def _nested(items: Iterable[object], like: Array) -> Array:
    return np.fromiter(items, object, like.size).reshape(like.shape)


def encodable(array: Array, name: str) -> Array:
    """The same values as numbers that orjson takes, or as objects."""
    if array.dtype.hasobject:
        convert = binary if name.endswith("_bytes") else _text
        return _nested(map(convert, array.flat), array)
    if array.dtype.kind == "c":
        raise invalid(f"Output {name} is {array.dtype}, for which JSON has no form")
    if array.dtype.kind not in "biu":
        array = array if array.itemsize >= 4 else array.astype(np.float32)
        if np.count_nonzero(finite := np.isfinite(array)) < array.size:  # orjson would write null
            items: list[object] = list(array.flat)
            for at in np.flatnonzero(~finite).tolist():
                items[at] = _NOT_FINITE[json.dumps(array.item(at))]
            return _nested(items, array)
    return array


def _plain(array: Array) -> object:
    """For the arrays that orjson does not write itself."""
    if array.dtype.hasobject:
        return array.tolist()
    return np.array(array, order="C") if array.ndim else array[()]


def dumps(value: object) -> bytes:
    """JSON, in which a float32 has the fewest digits that tell it from any other."""
    return orjson.dumps(value, _plain, orjson.OPT_SERIALIZE_NUMPY)
