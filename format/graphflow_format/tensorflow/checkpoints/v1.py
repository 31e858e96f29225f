"""The V1 format: one table, whose first row lists the tensors and whose others hold them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from graphflow_format.errors import UnimplementedError
from graphflow_format.ir import dtypes
from graphflow_format.ir.dtypes import Array, DType, as_dtype
from graphflow_format.system import atomic
from graphflow_format.tensorflow.checkpoints import files, slices, table, wire
from graphflow_format.tensorflow.checkpoints.reader import Reader, Stored
from graphflow_format.tensorflow.checkpoints.wire import Message, field

_LISTING, _PART = 1, 2
# The field of a TensorProto that holds each dtype's values.
_VALUES = {
    dtypes.float32: 5,
    dtypes.float64: 6,
    **dict.fromkeys([dtypes.int8, dtypes.int16, dtypes.int32, dtypes.uint8, dtypes.uint16], 7),
    dtypes.string: 8,
    dtypes.int64: 10,
    dtypes.bool_: 11,
    dtypes.float16: 13,
}
_RAW = (dtypes.float32, dtypes.float64)  # the other numbers are varints


def _values_field(dtype: DType) -> int:
    if dtype not in _VALUES:
        raise UnimplementedError.because(f"A V1 checkpoint cannot hold {dtype.name}; use V2")
    return _VALUES[dtype]


def _encode(array: Array) -> bytes:
    dtype = as_dtype(array.dtype)
    number, flat = _values_field(dtype), array.ravel()
    if dtype is dtypes.string:
        return b"".join(field(number, item) for item in flat)
    if dtype in _RAW:
        return field(number, flat.astype(dtype.numpy.newbyteorder("<"), copy=False).tobytes())
    numbers = flat.view(np.uint16) if dtype is dtypes.float16 else flat
    return field(number, b"".join(map(wire.varint, numbers.tolist())))


def _decode(tensor: Message, dtype: DType) -> Array:
    number = _values_field(dtype)
    if dtype is dtypes.string:
        return np.array(tensor.chunks(number), object)
    if dtype in _RAW:
        return np.frombuffer(tensor.data(number), dtype.numpy.newbyteorder("<"))
    cursor, numbers = wire.Cursor(tensor.data(number)), []
    while cursor:
        numbers.append(cursor.varint() % 2**64)
    wide = np.array(numbers, np.uint64)
    return (
        wide.astype(np.uint16).view(np.float16) if dtype.is_floating else wide.astype(dtype.numpy)
    )


def write(path: str, tensors: Iterable[tuple[str, Array]]) -> None:
    listing, rows = [], []
    for name, array in tensors:
        label, whole = field(1, name.encode()), field(1, b"") * array.ndim
        shape, enum = wire.encode_shape(array.shape), as_dtype(array.dtype).as_datatype_enum
        listing.append(field(1, label + field(2, shape) + field(3, enum) + field(4, whole)))
        key = slices.key_of(name.encode(), (slices.WHOLE_AXIS,) * array.ndim)
        rows.append((key, field(_PART, label + field(2, whole) + field(3, _encode(array)))))
    header = field(_LISTING, b"".join(listing) + field(2, field(1, 1)))
    with atomic.replacing(path) as file:
        table.write(file, [(b"", header), *sorted(rows)])
    # An index would hide the new file.
    files.remove(files.index_path(path), *files.data_paths(path))


class V1Reader(Reader):
    """Holds the whole checkpoint in memory."""

    def __init__(self, prefix: str) -> None:
        super().__init__(prefix)
        self._parts: dict[str, list[Message]] = {}
        for path in files.v1_paths(prefix):
            with files.reporting(path), open(path, "rb") as file:
                for key, value in table.read(file):
                    self._add(Message(value).message(_PART if key else _LISTING), bool(key))

    def _add(self, row: Message, is_part: bool) -> None:
        if is_part:
            self._parts.setdefault(row.data(1).decode(), []).append(row)
            return
        for tensor in row.messages(1):
            shape = wire.decode_shape(tensor.message(2))
            self.tensors[tensor.data(1).decode()] = Stored(tensor.number(3), shape)

    def _whole(self, name: str) -> Array:
        dtype = self.dtype(name)
        parts = [
            (slices.decode_extents(part.message(2)), _decode(part.message(3), dtype))
            for part in self._parts.get(name, ())
        ]
        return slices.assemble(dtype, self.tensors[name].shape, parts)

    def values(self, names: Sequence[str]) -> Iterator[Array]:
        with files.reporting(self.prefix):
            for name in names[1:]:
                self._whole(name)
            yield from map(self._whole, names)
