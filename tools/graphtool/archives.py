"""Reads and writes numpy's files, whole or some rows at a time."""

from __future__ import annotations

import contextlib
import math
import pickle
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from graphflow_format.ir.dtypes import Array
from graphflow_format.system import atomic
from graphtool.terminal import UsageError

_BLOCK_BYTES = 1 << 22
_FAULTS = (ValueError, EOFError, MemoryError, OverflowError, tokenize.TokenError)
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, RuntimeError)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (*_FAULTS, *_ZIP_FAULTS) as error:
        cause = str(error)
        if any(word in cause for word in ("magic string", "pickle", "Python objects")):
            cause = "it is not a numpy file, or holds Python objects"
        raise UsageError(
            f"Cannot read {path}: {cause.replace('mmap length', 'its data')}"
        ) from None


def _spans(shape: tuple[int, ...], dtype: np.dtype) -> Iterator[tuple[int, int]]:
    """The start and stop row of each block. An array with no rows is one empty block."""
    step = max(1, _BLOCK_BYTES // max(1, math.prod(shape[1:]) * dtype.itemsize))
    return ((start, min(start + step, shape[0])) for start in range(0, shape[0] or 1, step))


def mapped(path: Path) -> Array:
    with _reading(path):
        array: Array = npy.open_memmap(path, "r")
    return array


def mapped_rows(path: Path) -> Iterator[Array]:
    """The file is mapped anew for each block, so that the pages already read are let go."""
    array = mapped(path)
    if not array.ndim:
        yield array
        return
    for start, stop in _spans(array.shape, array.dtype):
        yield np.array(mapped(path)[start:stop], order="C")


def names(path: Path) -> list[str]:
    with _reading(path), zipfile.ZipFile(path) as archive:
        return [name[:-4] for name in archive.namelist() if name.endswith(".npy")]


@contextlib.contextmanager
def _opened(path: Path, name: str) -> Iterator[IO[bytes]]:
    with _reading(path), zipfile.ZipFile(path) as archive, archive.open(f"{name}.npy") as file:
        yield file


def member(path: Path, name: str) -> Array:
    with _opened(path, name) as file:
        return npy.read_array(file, allow_pickle=False)


def member_rows(path: Path, name: str) -> Iterator[Array]:
    with _opened(path, name) as file:
        version = npy.read_magic(file)
        read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(file)
        if fortran_order or not shape or dtype.hasobject:
            yield member(path, name)
            return
        for start, stop in _spans(shape, dtype):
            sizes = (stop - start, *shape[1:])
            yield np.frombuffer(file.read(math.prod(sizes) * dtype.itemsize), dtype).reshape(sizes)


def _storable(name: str, array: Array) -> Array:
    if not array.dtype.hasobject:
        return array
    if any(item.endswith(b"\0") for item in array.flat):
        raise UsageError(f"{name} has strings that end in zero bytes, which .npz drops")
    return array.astype(bytes)


class _Spool:
    """The batches of one array, kept on disk until its length and widest string are known."""

    def __init__(self, file: IO[bytes], first: Array) -> None:
        self._file, self._count = file, 0
        self.dtype, self.shape = first.dtype, (0, *first.shape[1:])

    def add(self, batch: Array) -> None:
        pickle.dump(batch, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1
        self.dtype = np.promote_types(self.dtype, batch.dtype)
        self.shape = (self.shape[0] + len(batch), *self.shape[1:])

    def copy_to(self, out: IO[bytes]) -> None:
        header = {"descr": npy.dtype_to_descr(self.dtype), "fortran_order": False}
        npy.write_array_header_1_0(out, header | {"shape": self.shape})
        self._file.seek(0)
        for _ in range(self._count):
            out.write(pickle.load(self._file).astype(self.dtype, copy=False).tobytes())
        self._file.close()


def write(
    path: Path, arrays: Mapping[str, Array], batches: Iterable[Mapping[str, Array]] = ()
) -> dict[str, tuple[int, ...]]:
    """Write `arrays`, and the joined `batches` of others, to a .npz file. Gives their shapes."""
    spools: dict[str, _Spool] = {}
    with contextlib.ExitStack() as stack:
        for batch in batches:
            for name, value in batch.items():
                rows = _storable(name, value)
                if name not in spools:
                    # Beside the result, because the folder for temporary files may be in memory.
                    file = stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
                    spools[name] = _Spool(file, rows)
                spools[name].add(rows)
        # Not np.savez, which takes the names as keywords, among them its own.
        with atomic.replacing(path) as out, zipfile.ZipFile(out, "w") as archive:
            for name in (*spools, *arrays):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    if name in spools:
                        spools[name].copy_to(entry)
                    else:
                        np.save(entry, _storable(name, arrays[name]))
    return {k: x.shape for k, x in spools.items()} | {k: x.shape for k, x in arrays.items()}
