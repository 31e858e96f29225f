"""`np.load` of arrays of objects, such as the dict in `vgg16.npy`, without running any code.

numpy stores those as pickles, which it read unasked until 1.16.3. Here a pickle can only describe
arrays and plain containers. It never gets hold of a numpy object, whose `__setstate__` trusts it.
"""

from __future__ import annotations

import collections
import contextlib
import os
import pickle
from collections.abc import Callable, Mapping
from typing import IO, TYPE_CHECKING, Any, Final

import numpy as np
from numpy.lib import format as npy
from numpy.lib.npyio import NpzFile

if TYPE_CHECKING:
    from graphflow_format.ir.dtypes import Array

_PATHS: Final = str, bytes, os.PathLike


def _refusal(what: str) -> ValueError:
    return ValueError(
        f"The file holds {what}, and only arrays and plain containers are loaded unasked. If you"
        " trust it, pass allow_pickle=True, which lets it run code."
    )


def _bytes(data: str | bytes | bytearray = b"", encoding: str = "latin1") -> bytes:
    """Python 2 wrote bytes as text."""
    return data.encode("latin1") if isinstance(data, str) else bytes(memoryview(data))


class _DType:
    def __init__(self, code: str | bytes, *flags: object) -> None:
        self.dtype = np.dtype(_bytes(code).decode())
        if self.dtype.kind not in "biufcSUO":
            raise _refusal(f"an array of {self.dtype}")

    def __setstate__(self, state: tuple[int, str | bytes, *tuple[object, ...]]) -> None:
        if (order := _bytes(state[1])) in (b"<", b">"):
            self.dtype = self.dtype.newbyteorder("<" if order == b"<" else ">")


class _Array:
    """What a pickle says of an array: its shape, dtype, order and data."""

    def __init__(self, *placeholders: object) -> None:
        self.parts: tuple[Any, ...] = ()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.parts = state[-4:]


def _scalar(kind: _DType, data: bytes = b"") -> object:
    dtype = kind.dtype
    return np.frombuffer(_bytes(data), dtype)[0] if dtype.itemsize else dtype.type()


def _from_buffer(data: bytes, kind: _DType, shape: tuple[int, ...], order: str) -> _Array:
    array = _Array()
    array.parts = shape, kind, order == "F", data
    return array


_ALLOWED: dict[str, Callable[..., object]] = {
    "_codecs.encode": _bytes,
    "builtins.bytes": _bytes,
    "builtins.complex": complex,
    "builtins.frozenset": frozenset,
    "builtins.set": set,
    "collections.OrderedDict": collections.OrderedDict,
    "numpy.dtype": _DType,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _from_buffer,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        path = f"{module}.{name}".replace("._core.", ".core.").replace("__builtin__", "builtins")
        if path not in _ALLOWED:
            raise _refusal(f"a {path!r}")
        return _ALLOWED[path]


def _array(described: _Array, build: Callable[[object], object]) -> Array:
    shape, kind, is_fortran, data = described.parts
    if kind.dtype.hasobject:
        return np.fromiter(map(build, data), object, len(data)).reshape(shape)
    flat = np.frombuffer(_bytes(data), kind.dtype)
    return flat.reshape(shape, order="F" if is_fortran else "C").copy("K")


def _unpickled(file: IO[bytes], encoding: str) -> object:
    done: dict[int, object] = {}

    def build(value: object) -> object:
        if id(value) not in done:
            match value:
                case _Array():
                    done[id(value)] = _array(value, build)
                case _DType():
                    done[id(value)] = value.dtype
                case dict():
                    done[id(value)] = type(value)((k, build(x)) for k, x in dict.items(value))
                case list() | tuple():
                    done[id(value)] = type(value)(map(build, value))
                case _:
                    return value
        return done[id(value)]

    # Python 2's arrays can only be read as Latin-1, of which numpy's default is a part.
    return build(_Unpickler(file, encoding="latin1" if encoding == "ASCII" else encoding).load())


def _read(file: IO[bytes], encoding: str) -> object:
    """A `.npy` file of objects, or a bare pickle."""
    start = file.tell()
    is_npy = file.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX
    file.seek(start)
    if is_npy:
        is_first = npy.read_magic(file) == (1, 0)
        (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)
    try:
        return _unpickled(file, encoding)
    except (pickle.UnpicklingError, AttributeError, EOFError, RecursionError, TypeError) as error:
        raise _refusal(f"something else than arrays, or is damaged ({error})") from None


def _needs_pickle(error: ValueError) -> bool:
    return "allow_pickle" in str(error) and "Header" not in str(error)


class _Archive(NpzFile):
    pickle_kwargs: Mapping[str, str]

    def __getitem__(self, key: str) -> Any:
        try:
            return super().__getitem__(key)
        except ValueError as error:
            if not _needs_pickle(error):
                raise
        assert self.zip is not None
        with self.zip.open(key if key in self.zip.namelist() else f"{key}.npy") as file:
            return _read(file, self.pickle_kwargs["encoding"])


def load(
    numpy_load: Callable[..., object],
    file: str | bytes | os.PathLike[str] | IO[bytes],
    mmap_mode: str | None = None,
    allow_pickle: bool | None = None,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    **options: object,
) -> object:
    """`np.load`. A caller who says whether pickles are allowed gets what they ask for."""
    start = 0 if isinstance(file, _PATHS) else file.tell()
    try:
        loaded = numpy_load(
            file,
            mmap_mode,
            bool(allow_pickle),
            fix_imports=fix_imports,
            encoding=encoding,
            **options,
        )
    except ValueError as error:
        if allow_pickle is not None or not _needs_pickle(error):
            raise
    else:
        if allow_pickle is None and type(loaded) is NpzFile:
            loaded.__class__ = _Archive
        return loaded
    with open(file, "rb") if isinstance(file, _PATHS) else contextlib.nullcontext(file) as opened:
        opened.seek(start)
        return _read(opened, encoding)
