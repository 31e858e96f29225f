"""Repairs of h5py and PyYAML."""

from __future__ import annotations

import os
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, AnyStr

from graphtool.launch.repairs.callers import called_by_old_code
from graphtool.launch.repairs.tools import repair_functions, repair_methods, restore

if TYPE_CHECKING:
    from h5py import AttributeManager, Dataset

    from graphflow_format.ir.dtypes import Array

_THROUGH = "h5py", "collections.abc"  # as in `attrs.get(name)`


def _open(
    start: Callable[..., None],
    file: object,
    name: object,
    mode: str | None = None,
    *args: object,
    **options: object,
) -> None:
    """With no mode, a file was opened for writing if it could be, and made if it was not there."""
    if mode is None and isinstance(name, (str, os.PathLike)) and called_by_old_code():
        mode = "r" if os.path.exists(name) and not os.access(name, os.W_OK) else "a"
    start(file, name, mode or "r", *args, **options)


def _mapped(convert: Callable[[AnyStr], object], value: AnyStr | Array) -> object:
    import numpy as np

    return np.frompyfunc(convert, 1, 1)(value) if isinstance(value, np.ndarray) else convert(value)


def hdf5(h5py: ModuleType) -> None:
    """Before h5py 3, ASCII strings of any length were read as bytes, and UTF-8 ones as text."""
    import numpy as np

    def holds(dtype: object, encoding: str) -> bool:
        return bool(h5py.check_string_dtype(dtype) == (encoding, None))

    def attribute(
        read: Callable[..., str | Array], attributes: AttributeManager, name: str
    ) -> object:
        value = read(attributes, name)
        if isinstance(value, np.ndarray) and value.shape == (0,) and called_by_old_code(*_THROUGH):
            return value.astype("S1")  # a list of no names, which numpy will not take for false
        if holds(attributes.get_id(name).dtype, "ascii") and called_by_old_code(*_THROUGH):
            return _mapped(lambda text: text.encode(errors="surrogateescape"), value)
        return value

    def part(
        read: Callable[..., bytes | Array], dataset: Dataset, *args: object, **options: object
    ) -> object:
        value = read(dataset, *args, **options)
        is_text = dataset.dtype.hasobject and holds(dataset.dtype, "utf-8")
        return _mapped(bytes.decode, value) if is_text and called_by_old_code() else value

    def written(
        write: Callable[..., None], attributes: AttributeManager, name: str, value: object
    ) -> None:
        """A list of bytes became an array of one fixed size, which Keras 2.2 looks for."""
        if isinstance(value, list) and value and all(type(x) is bytes for x in value):
            value = np.array(value) if called_by_old_code(*_THROUGH) else value
        write(attributes, name, value)

    restore(h5py.Dataset, value=property(lambda dataset: dataset[()]))
    repair_methods(h5py.AttributeManager, "__getitem__", attribute)
    repair_methods(h5py.AttributeManager, "__setitem__", written)
    repair_methods(h5py.Dataset, "__getitem__", part)
    repair_methods(h5py.File, "__init__", _open)


def yaml(module: ModuleType) -> None:
    """With no `Loader`, they used one that could run code. This one builds only data."""

    def load(
        read: Callable[..., object], stream: object, Loader: type = module.FullLoader
    ) -> object:
        return read(stream, Loader)

    repair_functions(module, "load load_all", load)
