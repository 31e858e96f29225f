"""Keras' HDF5 files: a group of weights for each layer, and for a whole model its configs."""

from __future__ import annotations

import contextlib
import io
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from graphflow._src.core.typing import StrPath
from graphflow._src.keras import backend as K
from graphflow._src.keras import objects
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.objects import Config
from graphflow._src.keras.saving import layouts
from graphflow._src.keras.settings import VERSION, settings
from graphflow._src.keras.typing import FileLike
from graphflow._src.variables.variable import Variable
from graphflow_backends.extras import require
from graphflow_format.ir.dtypes import Array
from graphflow_format.system import atomic

if TYPE_CHECKING:
    from h5py import Group

Target: TypeAlias = "FileLike | Group"
_MAGIC = b"\x89HDF\r\n\x1a\n"
_ATTRIBUTE_BYTES = 64000  # HDF5 holds an attribute of fixed size in a header of 64 KiB


def is_hdf5(path: StrPath) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


@contextlib.contextmanager
def opened(target: Target, mode: str) -> Iterator[Group]:
    """A group, given it, a path or a binary file. A file that is written replaces the old whole."""
    require("keras", "A .h5 file")
    import h5py

    if isinstance(target, h5py.Group):
        yield target
    elif mode == "r" or not isinstance(target, (str, bytes, os.PathLike)):
        with h5py.File(target, mode) as group:
            yield group
    else:
        with atomic.replacing(os.fsdecode(target)) as file:
            with h5py.File(image := io.BytesIO(), mode) as group:
                yield group
            file.write(image.getbuffer())


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def write_text(group: Group, name: str, text: str) -> None:
    """As bytes, which Keras expects of any version of h5py if their size is fixed."""
    data = text.encode()
    group.attrs[name] = np.bytes_(data) if len(data) < _ATTRIBUTE_BYTES else data


def write_json(group: Group, name: str, value: object) -> None:
    write_text(group, name, json.dumps(value, default=objects.plain))


def read_text(group: Group, name: str) -> str:
    return _text(group.attrs.get(name, ""))


def read_json(group: Group, name: str) -> Config | None:
    return dict(json.loads(read_text(group, name))) if name in group.attrs else None


def _write_names(group: Group, key: str, names: Sequence[str]) -> None:
    array = np.array([name.encode() for name in names], np.bytes_)
    chunks = np.array_split(array, array.nbytes // _ATTRIBUTE_BYTES * 2 or 1)
    for at, chunk in enumerate(chunks):
        group.attrs[f"{key}{at}" if len(chunks) > 1 else key] = chunk


def _read_names(group: Group, key: str) -> list[str]:
    count = sum(name.removeprefix(key).isdecimal() for name in group.attrs)
    keys = [key] if key in group.attrs else [f"{key}{at}" for at in range(count)]
    return [_text(name) for part in keys for name in group.attrs[part]]


def member(group: Group, path: str) -> Group:
    """What is at `path`, unless it is in another file, which this one could then read."""
    import h5py

    for step in filter(None, path.split("/")):
        if (link := group.get(step, getlink=True)) is None:
            raise ValueError(f"The file has no {path}, so it is damaged or is not Keras'")
        group = group[step] if isinstance(link, h5py.HardLink) else None
        if group is None or getattr(group, "external", None) or getattr(group, "is_virtual", False):
            raise ValueError(f"{path} is a link to data elsewhere, which is not loaded")
    return group


def write_values(group: Group, names: Sequence[str], values: Sequence[Array]) -> None:
    _write_names(group, "weight_names", names)
    for name, value in zip(names, values, strict=True):
        group.create_dataset(name, data=value)


def read_values(group: Group) -> list[Array]:
    return [np.asarray(member(group, name)) for name in _read_names(group, "weight_names")]


def _weights(layer: Layer) -> list[Variable]:
    return layer.trainable_weights + layer.non_trainable_weights


def write_version(group: Group) -> None:
    write_text(group, "backend", K.backend())
    write_text(group, "keras_version", VERSION.removesuffix("-tf" * settings.standalone))


def write_weights(group: Group, layers: Sequence[Layer]) -> None:
    write_version(group)
    _write_names(group, "layer_names", [layer.name for layer in layers])
    weights = list(dict.fromkeys(v for layer in layers for v in layer.weights))
    values = dict(zip(weights, K.batch_get_value(weights), strict=True))
    for layer in layers:
        stored = layouts.for_file(layer, [values[v] for v in _weights(layer)])
        write_values(group.require_group(layer.name), [v.name for v in _weights(layer)], stored)


def load_weights_from_hdf5_group(f: Group, layers: Sequence[Layer]) -> None:
    """Set the weights of the layers that have any, from those in the file in the same order."""
    stored = [x for x in _stored(f) if _read_names(member(f, x), "weight_names")]
    weighted = [layer for layer in layers if layer.weights]
    if len(stored) != len(weighted):
        raise ValueError(
            f"The file has weights for {len(stored)} layers, and the model for {len(weighted)}. To"
            " load those whose names match, pass by_name=True."
        )
    _load(f, list(zip(stored, weighted, strict=True)), skip_mismatch=False)


def load_weights_from_hdf5_group_by_name(
    f: Group, layers: Sequence[Layer], skip_mismatch: bool = False
) -> None:
    """Set the weights of the layers that the file has under the same name."""
    stored = set(_stored(f))
    _load(f, [(layer.name, layer) for layer in layers if layer.name in stored], skip_mismatch)


def _stored(group: Group) -> list[str]:
    if not any(name.startswith("layer_names") for name in group.attrs):
        raise ValueError("The file lists no layers, so it is not one of Keras 2's")
    return _read_names(group, "layer_names")


def _load(group: Group, pairs: Sequence[tuple[str, Layer]], skip_mismatch: bool) -> None:
    """Nothing is set until all is known to fit."""
    assignments: list[tuple[Variable, Array]] = []
    for name, layer in pairs:
        values, weights = (
            layouts.from_file(layer, read_values(member(group, name))),
            _weights(layer),
        )
        theirs, ours = [x.shape for x in values], [K.int_shape(v) for v in weights]
        if theirs == ours:
            assignments += zip(weights, values, strict=True)
            continue
        problem = f"Layer {layer.name} has the shapes {ours}, but the file's {name} has {theirs}"
        if not skip_mismatch:
            raise ValueError(problem)
        warnings.warn(f"{problem}, so it is skipped", stacklevel=4)
    K.batch_set_value(assignments)
