"""Where a file keeps its config and its weights: in HDF5, or in a `.keras` archive."""

from __future__ import annotations

import collections
import contextlib
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from graphflow._src.core import nest
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.engine.weights import paired
from graphflow._src.keras.layers.recurrent import RNN
from graphflow._src.keras.models import Model
from graphflow._src.keras.objects import Config
from graphflow._src.keras.saving import hdf5
from graphflow._src.variables.variable import Variable
from graphflow_format.errors import InvalidArgumentError, UnimplementedError
from graphflow_format.ir.dtypes import Array

if TYPE_CHECKING:
    from h5py import Group

# Keras does not compress an archive. One that another tool has may grow by this much.
_FREE_BYTES, _GROWTH = 64 << 20, 20


class Version(NamedTuple):
    """The Keras that wrote a file."""

    number: tuple[int, ...]
    is_standalone: bool  # the Keras that ran on several backends, until 2.3

    @classmethod
    def parse(cls, text: str) -> Version:
        number = tuple(map(int, re.findall(r"\d{1,9}", text)[:2]))
        if number < (2,):
            raise UnimplementedError.because(
                f"The file is of Keras {text or 1}. Load it with Keras 2, and save it again"
            )
        return cls(number, number < (2, 4) and not text.endswith("-tf"))


class Store:
    """A place is the path of a layer, by the attributes and the class names that lead to it."""

    config: Config
    version: Version

    def vocabulary(self, place: str) -> list[str] | None:
        return None

    def values(self, place: str) -> Mapping[str, Array]:
        return {}

    def load(self, model: Model, places: Mapping[Layer, str]) -> None:
        """Set the model's weights."""
        raise NotImplementedError


class _Hdf5(Store):
    def __init__(self, file: Group, path: str) -> None:
        if (config := hdf5.read_json(file, "model_config")) is None:
            raise InvalidArgumentError.because(
                f"{path} is an HDF5 file with no model in it. If it has weights alone, build the"
                " model with tf.keras, and call load_weights"
            )
        self._file, self.config = file, config
        self.version = Version.parse(hdf5.read_text(file, "keras_version"))
        if hdf5.read_text(file, "backend") == "theano" and "kernel_size" in json.dumps(config):
            raise UnimplementedError.because(
                f"{path} has Theano's convolutions. Load it with Keras 2.2, and save it again"
            )

    def load(self, model: Model, places: Mapping[Layer, str]) -> None:
        hdf5.load_weights_from_hdf5_group(hdf5.member(self._file, "model_weights"), model.layers)


def snake_case(class_name: str) -> str:
    return re.sub("(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", class_name).lower()


def places_in(parent: str, class_names: Iterable[str]) -> Iterator[str]:
    """The place of each layer in a list."""
    counts: collections.Counter[str] = collections.Counter()
    for name in map(snake_case, class_names):
        yield f"{parent}/{name}_{counts[name]}" if counts[name] else f"{parent}/{name}"
        counts[name] += 1


def _place(path: str) -> str:
    """Versions differ in which attributes are private, and some wrote Windows' separators."""
    steps = (step.lstrip("_") for step in re.split(r"[/\\]", path) if step)
    return "".join("/layers" if x == "layer_checkpoint_dependencies" else f"/{x}" for x in steps)


class _Archive(Store):
    def __init__(self, files: Mapping[str, bytes], weights: Group) -> None:
        self.config = json.loads(files["config.json"])
        self.version = Version.parse(json.loads(files["metadata.json"])["keras_version"])
        self._assets = {_place(name): data for name, data in files.items()}
        self._weights = weights
        self._paths: dict[str, dict[str, str]] = collections.defaultdict(dict)
        weights.visit(self._note)

    def _note(self, path: str) -> None:
        place, found, key = _place(path).rpartition("/vars/")
        if found:
            self._paths[place][key] = path

    def vocabulary(self, place: str) -> list[str] | None:
        data = self._assets.get(f"/assets{place}/vocabulary.txt")
        return None if data is None else re.split("\r?\n", data.decode().rstrip("\r\n"))

    def values(self, place: str) -> Mapping[str, Array]:
        paths = self._paths.get(place, {}).items()
        return {key: np.asarray(hdf5.member(self._weights, path)) for key, path in paths}

    def load(self, model: Model, places: Mapping[Layer, str]) -> None:
        pending, loaded = list(places.items()), dict[Variable, ArrayLike]()
        for layer, place in pending:
            pending += [(part, at) for part, at in _parts(layer, place) if part not in places]
            stored = self.values(place)
            own = layer._trainable_weights + layer._non_trainable_weights
            if isinstance(layer, RNN) and layer.stateful and layer.built and stored:
                own = nest.flatten(layer.states)
            if own:
                values = [stored[key] for key in sorted(stored, key=int)]
                loaded.update(paired(own, values, f"Layer {layer.name}"))
        K.batch_set_value(loaded.items())


def _parts(layer: Layer, place: str) -> Iterator[tuple[Layer, str]]:
    """The layers that one holds as attributes, each with its place."""
    held = set(layer._tracked_layers())
    for name, x in vars(layer).items():
        at = place + _place(name)
        if isinstance(x, Layer) and x in held:
            yield x, at
        elif isinstance(x, (list, tuple)):
            parts = [part for part in x if isinstance(part, Layer) and part in held]
            yield from zip(parts, places_in(at, (type(x).__name__ for x in parts)), strict=True)


def _is_read(name: str) -> bool:
    return name in ("config.json", "metadata.json", "model.weights.h5") or "vocabulary.txt" in name


def _files(path: Path) -> dict[str, bytes]:
    if path.is_dir():
        found = (x for x in path.rglob("*") if _is_read(x.name) and not x.is_symlink())
        return {x.relative_to(path).as_posix(): x.read_bytes() for x in found}
    with zipfile.ZipFile(path) as archive:
        members = [x for x in archive.infolist() if _is_read(x.filename)]
        if (
            size := sum(x.file_size for x in members)
        ) > _FREE_BYTES + _GROWTH * path.stat().st_size:
            raise InvalidArgumentError.because(
                f"{path} would unpack to {size:,} bytes, which is over {_GROWTH} times its size."
                " If you trust it, unzip it and give the folder"
            )
        return {x.filename: archive.read(x) for x in members}


@contextlib.contextmanager
def opened(path: str) -> Iterator[Store]:
    if hdf5.is_hdf5(path):
        with hdf5.opened(path, "r") as file:
            yield _Hdf5(file, path)
        return
    files = _files(Path(path))
    if missing := {"config.json", "metadata.json", "model.weights.h5"} - files.keys():
        raise ValueError(f"it has no {min(missing)}")
    with hdf5.opened(io.BytesIO(files["model.weights.h5"]), "r") as weights:
        yield _Archive(files, weights)
